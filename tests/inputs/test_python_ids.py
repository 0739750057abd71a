"""Ids from Python that are not text."""

from collections import OrderedDict, defaultdict
from uuid import UUID

import numpy as np
import pandas
import polars
import pyarrow
import pytest

import evalkit
from evalkit import InputError
from tests.inputs.support import file, parquet_bytes


@pytest.mark.parametrize("kind", [dict, OrderedDict, lambda pairs: defaultdict(float, pairs)])
@pytest.mark.parametrize(("usual", "odd"), [(str, int), (int, str), (str, np.int64)])
def test_a_number_beside_its_text_is_a_duplicate_wherever_it_stands(kind, usual, odd):
    evaluator = evalkit.Evaluator({"q": {"1": 1}}, "RR")
    for size in (2, 4, 5, 9, 20, 41, 84, 169, 340, 681, 1364, 2729, 6000):
        pairs = [(usual(number), -number / 2) for number in range(size)]
        assert evaluator.score({"q": kind(pairs)}).summary == {"RR": 0.5}
        pairs.insert(size // 2, (odd(0), 9.5))
        with pytest.raises(InputError, match="document 0, query q: retrieved twice"):
            evaluator.score({"q": kind(pairs)})


def test_mixed_keys_that_differ_are_scored():
    assert evalkit.score({"q": {"a": 3.5, 8: 2.5, "9": 1.5}}, {"q": {"8": 1}}, "RR").summary == {"RR": 0.5}


@pytest.mark.parametrize("odd", [8.0, (8,), None])
def test_a_bad_key_is_refused_wherever_it_stands(odd):
    with pytest.raises(InputError, match=r"an id must be|id is empty"):
        evalkit.score({"q": {7: 2.5, odd: 1.5}}, {"q": {8: 1}}, "RR")


USER, FIRST, SECOND = (UUID(int=0xABC << shift) for shift in (0, 50, 100))
COLUMNS = {"user": [USER, USER], "item": [FIRST, SECOND], "score": [2.5, 1.5]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: {USER: {FIRST: 2.5, SECOND: 1.5}},
        lambda: {USER: [FIRST, SECOND]},
        lambda: list(zip(*COLUMNS.values(), strict=True)),
        lambda: pandas.DataFrame(COLUMNS),
        lambda: pandas.DataFrame({"user": [USER], "items": [[FIRST, SECOND]]}),
        lambda: polars.DataFrame(COLUMNS),
        lambda: evalkit.top_k([[0, 1]], queries=[USER], docs=[FIRST, SECOND]),
        lambda: evalkit.top_k([[FIRST, SECOND]], queries=[USER]),
        lambda: file(
            parquet_bytes(
                COLUMNS
                | {"item": pyarrow.array([FIRST.bytes, SECOND.bytes], pyarrow.uuid())}
                | {"user": [str(USER)] * 2}
            )
        ),
    ],
)
def test_a_uuid_stands_for_its_text(make):
    for qrels in ({USER: {SECOND}}, file(f"{USER} 0 {SECOND} 1\n")):
        assert evalkit.score(make(), qrels, "RR").per_query == {"00000000-0000-0000-0000-000000000abc": {"RR": 0.5}}
