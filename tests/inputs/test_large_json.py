"""JSON by query that is long enough to be parsed many queries at a time and packed. Python's `json` is the peer."""

import json

import pytest

import evalkit
from evalkit import InputError, LimitError
from evalkit.inputs.formats import _json_members
from evalkit.inputs.objects import dicts
from tests.inputs.support import file

RUN = {f"q{query}": {f"d{doc}": 9 - doc / 7 - query for doc in range(3)} for query in range(12)}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(_json_members, "_SPAN_CHARACTERS", 100)
    monkeypatch.setattr(_json_members, "_BLOCK_CHARACTERS", 400)
    monkeypatch.setattr(dicts, "_PACKED_ROWS", 5)
    monkeypatch.setattr(dicts, "BLOCK_ROWS", 12)


def with_members(members, query=7, **style):
    """These come first in the query. With `indent`, they are on line 2 + 5 * query."""
    return json.dumps(RUN, **style).replace(f'"q{query}": {{', f'"q{query}": {{{members}, ')


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "members",
    [
        '"a": 9007199254740993, "b": 0.1000000000000000055511151231257827, "c": 5e-324, "d": Infinity, "e": -1E2',
        r'"a\"b": 1, "c\\": 2, "\u00e9\ud83d\ude00": 3, "http://x": 4',
        f'"{"}," * 80}": 1',
        '"a": 1}, "none": {}, "next": {"b": 2',
    ],
)
def test_values(members, indent):
    text = with_members(members, indent=indent)
    expected = {query: {doc: float(score) for doc, score in docs.items()} for query, docs in json.loads(text).items()}
    assert evalkit.load_run(file(text)).to_dict() == expected


def test_queries_around_one_that_cannot_be_packed():
    run = evalkit.load_run(file(with_members('"a": "1.5"')))
    assert run.to_dict() == RUN | {"q7": {"a": 1.5} | RUN["q7"]}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ('"d1": 1', "document d1, query q7: retrieved twice"),
        (r'"\u00641": 1', "document d1, query q7: retrieved twice"),
        (r'"a\\": 1, "a\\": 2', "query q7: retrieved twice"),
        (r'"a\"": 1, "a\"": 2', "query q7: retrieved twice"),
        ('"a": NaN', "document a, query q7: the score is not a number"),
        ('"a": null', "document a, query q7: the score is empty"),
        ('"": 1', "query q7: the document id is empty"),
        (r'"a\u0000b": 1', "query q7: the document id holds a NUL character"),
        (r'"\ud800": 1', "an id is not valid Unicode"),
        ('"a": 01', "line 37: not valid JSON"),
        ('"a" 1', "line 37: not valid JSON"),
        ('"a": 1}, "q7": {"b": 2}, "q7": {"c": 3', "query q7 has more than one list"),
    ],
)
def test_refusals(members, message):
    with pytest.raises(InputError, match=message):
        evalkit.score(file(with_members(members, indent=1)), {"q0": {"d0": 1}}, "RR")


def test_an_overlong_id_is_refused_with_its_file():
    with pytest.raises(LimitError, match=r": an id has 70,000 bytes"):
        evalkit.load_run(file(with_members(f'"{"a" * 70_000}": 1')))
