"""Whatever local scoring can be told or can say has a place in the contract. A failure here needs a line of .proto."""

import argparse
import inspect
import re
import subprocess
from dataclasses import fields

import pytest

import evalkit
from evalkit.cli import _scoring
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.options import Reading
from evalkit.scoring.scores import QueryCounts
from evalkit.scoring.settings import Settings
from evalkit.stats.procedure import Procedure
from evalkit.v1 import data_pb2, leaderboards_pb2, options_pb2, scoring_pb2
from tests.server.test_same_as_local import COMPARE_OPTIONS, READING_OPTIONS, SCORE_OPTIONS
from tests.support import ROOT, program


def names(*messages):
    return {name for each in messages for name in (*each.DESCRIPTOR.fields_by_name, *each.DESCRIPTOR.oneofs_by_name)}


def keywords(function):
    return {name for name, each in inspect.signature(function).parameters.items() if each.kind == each.KEYWORD_ONLY}


def test_every_option_has_a_field_and_is_compared_with_local_scoring():
    settings = {*Settings._fields, *keywords(evalkit.Evaluator)}
    testing = {each.name for each in fields(Procedure)} - {"lower_is_better"}
    # A ready matrix needs no server, and the client adds the queries' texts.
    comparing = keywords(evalkit.compare) - {"scores", "topics"}
    assert settings <= names(options_pb2.Settings)
    assert set(Reading._fields) - {"grades"} <= names(data_pb2.Reading)
    assert keywords(evalkit.score) <= names(scoring_pb2.ScoreRequest, options_pb2.Strata)
    assert testing <= names(options_pb2.TestOptions)
    assert comparing <= names(scoring_pb2.CompareOptions, options_pb2.Strata)
    assert settings | keywords(evalkit.score) <= {name for each in SCORE_OPTIONS for name in each}
    assert set(Reading._fields) - {"grades"} <= {name for *_, each in READING_OPTIONS for name in each}
    assert testing | comparing | {"topics"} <= {name for each in COMPARE_OPTIONS for name in each}


def test_the_command_has_no_further_scoring_option():
    parser = argparse.ArgumentParser()
    _scoring.add_scoring_options(parser)
    assert vars(parser.parse_args([])).keys() - {"measures"} <= {*Settings._fields, *Reading._fields}


def test_every_trait_of_a_run_and_of_qrels_travels():
    def traits(kind):
        plain = {name for name, value in vars(kind).items() if value is None or isinstance(value, bool | str | int)}
        return {name for name in plain if not name.startswith("_")} - {"value_name"}

    assert traits(Run) == {"scored", "keeps_order"}
    assert traits(Qrels) == {"dataset_id", "groups", "subgroups", "by_group"}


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
