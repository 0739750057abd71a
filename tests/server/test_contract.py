"""Whatever local scoring can be told or can say has a place in the contract. A failure here needs a line of .proto."""

import re
import subprocess

import pytest

import evalkit
from evalkit.comparing.options import ContrastOptions, DirectionOptions
from evalkit.core.options import declared
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.options import ReadingOptions
from evalkit.scoring.scores import QueryCounts
from evalkit.scoring.settings import (
    EvaluatorOptions,
    IntervalOptions,
    ScoreOptions,
    SettingOptions,
    StrataOptions,
)
from evalkit.stats.options import ProcedureOptions
from evalkit.v1 import data_pb2, leaderboards_pb2, options_pb2, scoring_pb2
from tests.server.test_same_as_local import ANSWER_OPTIONS, COMPARE_OPTIONS, READING_OPTIONS, SCORE_OPTIONS
from tests.support import ROOT, program


def names(*messages):
    found = {name for each in messages for name in (*each.DESCRIPTOR.fields_by_name, *each.DESCRIPTOR.oneofs_by_name)}
    # An optional field has a hidden oneof of its own.
    return {name for name in found if not name.startswith("_")}


def test_the_fields_are_the_declared_options():
    # The forms that `queries` and `parent` can take.
    forms = {"query_set", "listed_queries", "parent_separator", "parent_table"}
    assert names(options_pb2.Settings) - forms == {*declared(SettingOptions), "strict", "rank_by"}
    assert names(data_pb2.Reading) == set(declared(ReadingOptions))
    assert names(options_pb2.TestOptions) == set(declared(ProcedureOptions))
    # The client adds the queries' texts, and sends the baseline first. `margins` is a form of `fail_if_worse`.
    comparing = {*declared(ContrastOptions), *declared(DirectionOptions), "require", "margins"}
    assert names(scoring_pb2.CompareOptions) == comparing - {"topics"}
    assert set(declared(StrataOptions)) <= names(options_pb2.Strata)
    assert set(declared(IntervalOptions)) <= names(scoring_pb2.ScoreRequest)


@pytest.mark.parametrize(
    ("message", "declaration"),
    [
        (options_pb2.Settings, EvaluatorOptions),
        (data_pb2.Reading, ReadingOptions),
        (options_pb2.TestOptions, ProcedureOptions),
        (scoring_pb2.CompareOptions, ContrastOptions),
    ],
)
def test_a_field_has_the_type_of_its_option(message, declaration):
    for field in message.DESCRIPTOR.fields:
        if option := declared(declaration).get(field.name):
            assert type(getattr(message(), field.name)) is option.kinds[0], field.name


def test_every_option_is_compared_with_local_scoring():
    def tried(cases):
        return {name for each in cases for name in each}

    assert set(declared(ScoreOptions)) - set(declared(ReadingOptions)) <= tried([*SCORE_OPTIONS, *ANSWER_OPTIONS])
    assert set(declared(ReadingOptions)) <= tried(each for *_, each in READING_OPTIONS)
    assert {*declared(ProcedureOptions), *declared(ContrastOptions), *declared(StrataOptions)} <= tried(COMPARE_OPTIONS)


def test_every_trait_of_a_run_and_of_qrels_travels():
    def traits(kind):
        plain = {name for name, value in vars(kind).items() if value is None or isinstance(value, bool | str | int)}
        return {name for name in plain if not name.startswith("_")} - {"value_name"}

    # Ranks end with the vetoes, and `merged` begins with scoring.
    assert traits(Run) - {"ranks", "merged"} == {"scored", "keeps_order"}
    assert traits(Qrels) == {"dataset_id", "groups", "subgroups", "by_group", "match", "judged_by", "strata"}


def test_every_key_of_a_result_has_a_field():
    row = evalkit.compare(scores={"old": [0.2, 0.5, 0.1], "new": [0.4, 0.6, 0.4]}).comparisons[0]
    assert set(row) == set(scoring_pb2.Difference.DESCRIPTOR.fields_by_name)
    assert set(QueryCounts._fields) == names(scoring_pb2.QueryCounts)


@pytest.mark.parametrize(
    ("whole", "variant", "differences"),
    [
        (scoring_pb2.ScoreRequest, scoring_pb2.ScoreStreamRequest, set()),
        (scoring_pb2.ScoreRequest, scoring_pb2.ScorePerQueryRequest, {"per_query"}),
        (scoring_pb2.CompareRequest, scoring_pb2.CompareStreamRequest, set()),
        (leaderboards_pb2.SubmitRequest, leaderboards_pb2.SubmitStreamRequest, {"last"}),
    ],
)
def test_a_stream_takes_what_its_unary_call_takes(whole, variant, differences):
    assert names(whole) ^ names(variant) == differences


def test_the_stubs_load_on_the_lowest_versions_allowed():
    floors = dict(re.findall(r'"(grpcio|protobuf)>=([\d.]+)"', (ROOT / "pyproject.toml").read_text()))
    stubs = ROOT / "evalkit" / "v1"
    assert f"Protobuf Python Version: {floors['protobuf']}.0" in (stubs / "data_pb2.py").read_text()
    assert f"GRPC_GENERATED_VERSION = '{floors['grpcio']}.0'" in (stubs / "scoring_pb2_grpc.py").read_text()


@pytest.mark.server
def test_buf_finds_nothing():
    done = subprocess.run([program("buf"), "lint"], cwd=ROOT / "protos", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
