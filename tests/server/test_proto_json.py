"""The fast reading of JSON, against protobuf's own."""

import json
import math
import random

import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

from evalkit import InputError
from evalkit.remote.wire.runs import ordering_of, run_of
from evalkit.v1 import scoring_pb2 as pb
from evalkit.v1.leaderboards_pb2 import ExportLeaderboardRequest
from evalkit_server.services.registry import SERVICES
from evalkit_server.web.proto_json import fields_of, from_json, to_json

METHODS = [method for service in SERVICES for method in service.methods]


def read(document, kind=pb.ScoreRequest):
    return from_json(kind, json.dumps(document).encode())


def some_value(field, rng):
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    return {
        field.TYPE_STRING: rng.choice(["", "é\n\0", "7"]),
        field.TYPE_BYTES: rng.randbytes(4),
        field.TYPE_BOOL: rng.random() < 0.5,
        field.TYPE_DOUBLE: rng.choice([rng.random(), 3.0, 5e-324, -math.inf]),
    }.get(field.type, rng.randrange(2**31))


def filled(message, rng):
    if message.DESCRIPTOR.file.package == "google.protobuf":
        message.seconds = rng.randrange(10**9)
        return message
    for field in rng.sample(list(message.DESCRIPTOR.fields), k=(2 * len(message.DESCRIPTOR.fields) + 2) // 3):
        value, is_list = getattr(message, field.name), fields_of(message.DESCRIPTOR)[field.name].is_list
        if field.message_type and field.message_type.GetOptions().map_entry:
            key, inner = (field.message_type.fields_by_name[name] for name in ("key", "value"))
            if inner.message_type:
                filled(value[some_value(key, rng)], rng)
            else:
                value[some_value(key, rng)] = some_value(inner, rng)
        elif field.message_type:
            filled(value.add() if is_list else value, rng)
        elif is_list:
            value.extend(some_value(field, rng) for _ in range(3))
        else:
            setattr(message, field.name, some_value(field, rng))
    return message


def test_every_message_is_read_and_written_as_protobuf_does():
    rng = random.Random(0)
    for descriptor in (each for method in METHODS for each in (method.input_type, method.output_type)):
        kind = GetMessageClass(descriptor)
        for is_snake_case in (False, True):
            message = filled(kind(), rng)
            text = json_format.MessageToJson(message, preserving_proto_field_name=is_snake_case)
            assert from_json(kind, text.encode()) == message
            assert json_format.Parse(to_json(message), kind()) == message


@pytest.mark.parametrize(
    "document",
    [
        {"run": {"rankings": [{"scores": [1, "2.5", "-Infinity", 1e300, 10**30]}]}},
        {"run": None, "measures": None, "qrelsName": None, "qrels": {}},
        {"settings": {"depth": "10", "chunk_depth": 1e2, "minOverlap": "0.5"}, "confidenceLevel": 0},
        {"run": {"file": {"content": "-_8"}}},
    ],
)
def test_other_spellings(document):
    assert read(document) == json_format.ParseDict(document, pb.ScoreRequest())


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "request must be an object"),
        ({"run": []}, "request.run must be an object"),
        ({"run": {"rankings": {}}}, "request.run.rankings must be a list"),
        ({"run": {"rankings": [{}, None]}}, r"rankings\[1\] must be an object"),
        ({"run": {"rankings": [{"docs": []}]}}, "no field docs; its fields are queryId, docIds, scores"),
        ({"qrelsName": "a", "qrels": {}}, "only one of qrelsName and qrels"),
        ({"qrelsName": "a", "qrels_name": "b"}, "only one of"),
        ({"measures": "AP"}, "request.measures cannot be read"),
        ({"qrelsName": ["a"]}, "request.qrelsName cannot be read"),
        ({"ci": "true"}, "request.ci cannot be read"),
        ({"confidenceLevel": True}, "not true or false"),
        ({"settings": {"depth": 1.5}}, "depth cannot be read"),
        ({"settings": {"depth": 10**19}}, "depth cannot be read"),
        ({"confidenceLevel": math.nan}, "JSON cannot be read: .* line 1 column 21"),
        ({"confidenceLevel": 10**400}, "confidenceLevel cannot be read"),
        ({"run": {"rankings": [{"scores": [1, 10**400]}]}}, "scores cannot be read"),
        ({"run": {"file": {"content": "q Q0 d 1 1 x"}}}, "content takes base64"),
    ],
)
def test_refusals(document, cause):
    with pytest.raises(InputError, match=cause):
        read(document)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"name": "a", "name": "b"}', 'duplicate key "name" at line 1'),
        (b'{"name": "a", "n\\u0061me": "b"}', 'duplicate key "name"'),
        (b'{"testing": {"seed": 1,\n"seed": 2}}', 'duplicate key "seed" at line 2'),
        (b'{"view": 1.5}', "view takes a value's name"),
        (b'{"testing": {"seed": 1e999}}', "seed cannot be read"),
        (b'{"view": true}', "view takes a value's name"),
        (b"[" * 5000, "JSON cannot be read"),
        (b'{"name": "\\ud800"}', "JSON cannot be read"),
    ],
)
def test_nothing_is_dropped_or_rounded(text, cause):
    with pytest.raises(InputError, match=cause):
        from_json(ExportLeaderboardRequest, text)


def long_run(**changes):
    rng = random.Random(0)
    rankings = [
        {"queryId": query, "docIds": [f"é{n}" for n in range(size)], "scores": [rng.random() for _ in range(size)]}
        for query, size in (("a", 500), ("b", 0), ("c", 2))
    ]
    rankings[-1] |= changes
    return {"run": {"rankings": rankings}}


def rows(message):
    try:
        run = run_of(message.run, "run", ordering_of(message.run))
    except InputError as error:
        return str(error)
    return run.queries.tolist(), run.offsets.tolist(), run.docs.tolist(), run.scores.tolist(), run.scored


@pytest.mark.parametrize(
    "changes",
    [{}, {"scores": ["1", 2]}, {"scores": [1]}, {"scores": None}, {"docIds": ["a\0b", "c"]}, {"docIds": ["", "c"]}],
)
def test_a_long_run_has_the_same_rows(changes):
    message = read(long_run(**changes))
    assert message.run.HasField("packed") == (not changes)
    assert rows(message) == rows(json_format.ParseDict(long_run(**changes), pb.ScoreRequest()))


def test_a_long_run_with_no_scores_keeps_its_order():
    document = {"run": {"rankings": [{"query_id": q, "doc_ids": list(map(str, range(500)))} for q in "ab"]}}
    assert rows(read(document)) == rows(json_format.ParseDict(document, pb.ScoreRequest()))


@pytest.mark.parametrize(
    "changes",
    [
        {"scores": [True, 0]},
        {"scores": [None, 0]},
        {"scores": [10**400, 0]},
        {"docIds": [1, 2]},
        {"docIds": "ab"},
        {"docIds": {"a": 1, "b": 2}},
        {"queryId": 3},
        {"query_id": "d"},
        {"extra": 1},
    ],
)
def test_a_long_run_is_refused_as_a_short_one_is(changes):
    with pytest.raises(InputError, match=r"rankings\[2\]"):
        read(long_run(**changes))
