"""An option is declared once, has one meaning, and is obeyed or refused."""

import argparse
import dataclasses
import inspect
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from typing import get_args, is_typeddict

import pytest

import evalkit
from evalkit.cli._common import keywords_of
from evalkit.cli._main import command_names, load_command
from evalkit.core.options import declared
from evalkit.inputs.options import Reading, ReadingOptions
from evalkit.learning.options import RankerSettings
from evalkit.learning.registry import all_rankers
from evalkit.remote.admin import Admin
from evalkit.runs.options import Norm
from evalkit.runs.points import NORMS
from evalkit.scoring.settings import SettingOptions, Settings
from evalkit.stats.corrections import CORRECTION_TITLES
from evalkit.stats.options import ProcedureOptions
from evalkit.stats.procedure import Procedure
from tests.support import ROOT

QRELS = {"q1": {"a": 1}, "q2": {"a": 1}, "q3": {"b": 1}}
OLD = {"q1": ["a", "b"], "q2": ["b", "a"], "q3": ["a", "b"]}
NEW = {"q1": ["a", "b"], "q2": ["a", "b"], "q3": ["b", "a"]}
MATRIX = {"old": [0.2, 0.5, 0.1], "new": [0.4, 0.6, 0.4]}
ROWS = ([[0.0], [1.0], [0.5], [0.7]], [0, 1, 0, 1], [1, 1, 2, 2])


def public_functions():
    for name, thing in [*((name, getattr(evalkit, name)) for name in evalkit.__all__), ("Admin", Admin)]:
        members = inspect.getmembers(thing, inspect.isfunction) if inspect.isclass(thing) else [("", thing)]
        yield from ((f"{name}.{member}".rstrip("."), function) for member, function in members)


def actions_of(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from actions_of(subparser)
        elif action.option_strings:
            yield action


def flags_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    load_command(command).configure(parser)
    return list(actions_of(parser))


def test_public_functions_show_their_keywords():
    bare = {
        name
        for name, function in public_functions()
        for each in inspect.signature(function).parameters.values()
        if each.kind == each.VAR_KEYWORD and not any(map(is_typeddict, get_args(each.annotation)))
    }
    # `replace` takes attributes, not options.
    assert bare <= {"FeatureRows.replace", "interleave"}


def test_the_values_that_are_kept_are_the_declared_ones():
    assert set(Reading._fields) == set(declared(ReadingOptions))
    assert set(Settings._fields) == set(declared(SettingOptions))
    assert {each.name for each in dataclasses.fields(Procedure)} == {*declared(ProcedureOptions), "lower_is_better"}
    assert set(CORRECTION_TITLES) == set(declared(ProcedureOptions)["correction"].choices)
    assert set(NORMS) == set(get_args(Norm))
    ours = [kind for kind in all_rankers().values() if kind.__module__.startswith("evalkit.")]
    assert {each.name for kind in ours for each in dataclasses.fields(kind)} == set(RankerSettings.__annotations__)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (evalkit.score, [OLD, QRELS]),
        (evalkit.Evaluator, [QRELS]),
        (evalkit.check, [OLD]),
        (evalkit.load_run, [OLD]),
        (evalkit.load_qrels, [QRELS]),
        (evalkit.write_run, [OLD, "-"]),
        (evalkit.write_qrels, [QRELS, "-"]),
        (evalkit.convert, [OLD, "-"]),
        (evalkit.compare, [[OLD, NEW], QRELS]),
        (evalkit.explain, [[OLD, NEW], QRELS]),
        (evalkit.power, []),
        (evalkit.leaderboard, [[OLD, NEW], QRELS]),
        (evalkit.correlate, [[OLD, NEW], QRELS, QRELS]),
        (evalkit.fuse, [[OLD, NEW]]),
        (evalkit.pool, [[OLD, NEW]]),
        (evalkit.overlap, [OLD, NEW]),
        (evalkit.agreement, [[QRELS, QRELS]]),
        (evalkit.vote, [[QRELS, QRELS]]),
        (evalkit.make_ranker, ["ranksvm"]),
        (evalkit.train, ["ranksvm", ROWS]),
        (evalkit.select, ["ranksvm"]),
        (evalkit.stability, []),
        (evalkit.tune, [[OLD, NEW], QRELS]),
        (evalkit.baselines, [{"d": "text"}]),
    ],
)
@pytest.mark.parametrize("value", [None, 3])
def test_an_unknown_keyword_is_named(function, arguments, value):
    with pytest.raises((TypeError, evalkit.InputError), match=r"dept\b"):
        function(*arguments, dept=value)


@pytest.mark.slow
def test_mypy_checks_a_users_program(tmp_path):
    right = [
        "import pathlib, numpy, evalkit",
        'run = evalkit.load_run(pathlib.Path("run.txt"), rank_by="distance", run_columns={"score": 3})',
        'evalkit.score(run, {"q": {"d": 1}}, "AP", ties="average", depth=None, ci=True, grades={"Yes": 1})',
        'evalkit.score((numpy.zeros((2, 2)), numpy.zeros((2, 2))), evalkit.load_qrels("q.txt"), strict=False)',
        'evalkit.compare([evalkit.fuse(["a", "b"], "wsum", norm="zmuv"), run], "q.txt", correction="bh", top=3)',
        'evalkit.Client().score("run.txt", "dev", queries=["q1"], groups="kinds.csv")',
        'evalkit.select("ranksvm", dataset="rows.txt", lambda_=[0.1, 0.01], scale="log")',
    ]
    wrong = [
        'evalkit.score("run.txt", "q.txt", dept=10)',
        'evalkit.score("run.txt", "q.txt", ties="random")',
        'evalkit.score("run.txt", "q.txt", depth="10")',
        'evalkit.score(3, "q.txt")',
        'evalkit.score(evalkit.load_qrels("q.txt"), "q.txt")',
        'evalkit.overlap("a.txt", "b.txt", ties="average")',
        'evalkit.Client().compare(["a", "b"], "dev", alternative="better")',
        'evalkit.train("ranksvm", "rows.txt", lambda_=[0.1])',
    ]
    (tmp_path / "program.py").write_text("\n".join(right + wrong))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "program.py"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"MYPYPATH": str(ROOT)}, capture_output=True, text=True
    )
    refused = {int(line.split(":")[1]) for line in done.stdout.splitlines() if ": error:" in line}
    assert refused == set(range(len(right) + 1, len(right + wrong) + 1)), done.stdout + done.stderr


# Released flags that mean something else in these commands. A new flag gets a name of its own.
OTHER_MEANINGS = {
    "--final": {"admin"},
    # The same meaning, and a bare flag is the same. An experiment may also name some of its metrics.
    "--higher-is-better": {"abtest", "study", "switchback"},
    "--lower-is-better": {"abtest", "study", "switchback"},
    "--metric": {"classify"},
    "--qrels": {"serve"},
    "--queries": {"admin", "baselines", "features", "judge", "search", "tune"},
    "--split": {"baselines", "features", "search", "tune"},
    "--test": {"study"},
    "--ties": {"vote"},
    "--topics": {"submit"},
    "--weights": {"fuse", "search"},
    "--method": {"fuse"},
    "--k": {"fuse"},
}


def test_a_flag_has_one_meaning():
    """Wherever it stands, a flag takes one kind of value. Its choices may be fewer, but not others."""
    kinds, choices = defaultdict(set), defaultdict(list)
    for command in command_names():
        for action in flags_of(command) if command != "trec-eval" else ():
            flag = max(action.option_strings, key=len)
            if command not in OTHER_MEANINGS.get(flag, ()):
                kind = "switch" if action.nargs == 0 else "choice" if action.choices else kind_of_value(action)
                kinds[flag].add(kind)
                choices[flag].append(set(action.choices or ()))
    assert {flag: each for flag, each in kinds.items() if len(each) > 1} == {}
    assert [flag for flag, each in choices.items() if set.union(*each) not in each] == []


def kind_of_value(action):
    words = {action.metavar or action.dest.upper()}
    for kind, placeholders in {
        "count": {"N", "DIR|N"},
        "path": {"FILE", "DIR", "PATH", "RUN", "INDEX", "MODEL_FILE", "OUTPUT", "DIR|URL", "judged|shared|FILE"},
        "column": {"COLUMN"},
    }.items():
        if words & placeholders:
            return kind
    return "number" if action.type is float else "text"


@pytest.mark.parametrize(
    ("command", "functions", "by_hand"),
    [
        ("check", ["check"], ""),
        ("classify", ["classify"], "model"),
        ("compare", ["compare"], ""),
        ("convert", ["convert"], "out"),
        ("explain", ["explain"], "measure"),
        ("fuse", ["fuse"], "method"),
        ("tune", ["tune"], "set measure qrels"),
        ("leaderboard", ["leaderboard"], "full view best_per_team server token_file tls ca_file timeout"),
        ("overlap", ["overlap"], "p per_query"),
        ("pool", ["pool"], "depth"),
        ("power", ["power", "sample_size"], ""),
        ("reusability", ["reusability"], ""),
    ],
)
def test_every_flag_reaches_the_function(command, functions, by_hand):
    given = argparse.Namespace(**{action.dest: 1 for action in flags_of(command)})
    passed = {name for function in functions for name in keywords_of(getattr(evalkit, function), given)}
    assert vars(given).keys() - passed - {"format", "measures"} == set(by_hand.split())


@pytest.mark.parametrize(
    ("function", "arguments", "ignored", "remedy"),
    [
        (evalkit.score, [OLD, QRELS], {"confidence_level": 0.9}, {"ci": True}),
        (evalkit.compare, [[OLD, NEW], QRELS], {"n_resamples": 500}, {"test": "bootstrap"}),
        (evalkit.compare, [[OLD, NEW], QRELS], {"correction": "none", "test": "tukey"}, {"correction": None}),
        (evalkit.leaderboard, [[OLD, NEW], QRELS], {"correction": "holm", "test": "tukey"}, {"correction": None}),
        (evalkit.compare, [], {"rank_by": "distance", "scores": MATRIX}, {"rank_by": None}),
        (evalkit.power, [], {"qrels": QRELS, "sd": 0.1, "difference": 0.1}, {"qrels": None}),
        (evalkit.fuse, [[OLD, NEW]], {"grades": "yes=1"}, {"grades": None}),
        (evalkit.fuse, [[OLD, NEW]], {"folds": 2}, {"tune": QRELS}),
        (evalkit.pool, [[OLD, NEW]], {"qrels_columns": "grade=3"}, {"qrels_columns": None}),
    ],
)
def test_an_option_with_no_use_is_refused_by_its_keyword(function, arguments, ignored, remedy):
    with pytest.raises(evalkit.InputError, match=f"^{next(iter(ignored))}") as raised:
        function(*arguments, **ignored)
    assert "--" not in str(raised.value)
    assert all(name in str(raised.value) for name in remedy)
    function(*arguments, **ignored | remedy)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score RUN QRELS --confidence-level 0.9", "--confidence-level is that of the intervals; add --ci"),
        ("score RUN QRELS --spark local --timeout 3", "--timeout needs --server"),
        ("fuse RUN RUN --tune QRELS -m AP -m RR", "takes one value"),
        ("fuse RUN OTHER --qrels-columns grade=3", "--qrels-columns is for tuning; give the qrels with --tune"),
        ("overlap RUN OTHER --qrels-columns grade=3", "unrecognized arguments"),
        ("admin board create task --rank-by distance", "unrecognized arguments"),
        ("admin token list --data QRELS --tls", "--tls needs --server"),
        ("submit task --list --rank-by rank", "--rank-by goes with a run"),
        ("submit task --topics --withdraw 3", "--topics goes with no other action"),
        ("select ranksvm --dataset RUN --set lambda=1 --set lambda=2", "lambda is given twice"),
        ("select ranksvm(lambda=1) --dataset RUN --lambda 2,3", "setting lambda to vary"),
        ("baselines QRELS --ranker bm25 --rerank-depth 10 --out OTHER", "are for learnt rankers"),
    ],
)
def test_a_flag_with_no_use_is_refused(cli, write, command, message):
    line = "q Q0 a 1 1 s\n"
    files = {"RUN": write("run.txt", line), "OTHER": write("other.txt", line), "QRELS": write("qrels.txt", "q 0 a 1\n")}
    refused = cli(*(files.get(word, word) for word in command.split()))
    assert (refused.status, message in refused.err) == (2, True), refused.err


def test_the_length_or_texts_of_the_biggest_changes_ask_for_them():
    assert [row["query"] for row in evalkit.compare([OLD, NEW], QRELS, "RR", top=1).per_query] == ["q2"]
    assert evalkit.compare([OLD, NEW], QRELS, "RR", topics={"q2": "two"}).per_query[0]["text"] == "two"


def test_the_encoding_serves_groups_weights_and_a_matrix(write):
    def latin(name, text):
        return write(name, text.encode("cp1252"))

    groups = latin("groups.csv", "query,group\nq1,café\nq2,café\nq3,thé\n")
    weights = latin("weights.csv", "query,weight\nq1,3\nq2,1\nq3,0\né,1\n")
    with pytest.raises(evalkit.InputError, match="encoding"):
        evalkit.score(OLD, QRELS, "RR", groups=groups)
    scores = evalkit.score(OLD, QRELS, "RR", groups=groups, weights=weights, encoding="cp1252")
    assert scores.groups["café"]["summary"] == {"RR": (3 * 1 + 1 * 0.5) / 4}
    matrix = latin("matrix.csv", "query,été,new\nq1,0.25,0.5\nq2,0.75,1\nq3,0.5,0.5\n")
    compared = evalkit.compare(scores=matrix, groups=groups, encoding="cp1252")
    assert compared.summary["été"] == {"score": 0.5}
    assert {row["group"] for row in compared.groups} == {"café", "thé"}


def test_the_encoding_serves_lists_of_queries_and_parents(write):
    queries, parents = (
        write("queries.txt", "é\n".encode("cp1252")),
        write("parents.tsv", "p1\tà\np2\tb\n".encode("cp1252")),
    )
    run, qrels = {"é": ["p2", "p1"], "q": ["p1"]}, {"é": {"à": 1}, "q": {"à": 1}}
    options = {"queries": queries, "parent": parents, "encoding": "cp1252"}
    assert evalkit.score(run, qrels, "RR", **options).per_query == {"é": {"RR": 0.5}}
    assert evalkit.check(run, qrels, **options).ok
    assert evalkit.pool([run], **options).documents == {"é": ["b", "à"]}


@pytest.mark.parametrize(
    ("command", "hinted"),
    [
        ("score bm25.txt qrels.txt --confidence-level 0.9", "--ci"),
        ("compare bm25.txt dense.txt qrels.txt --resamples 500", "--test randomization"),
        ("compare bm25.txt dense.txt qrels.txt --resamples 500", "--test bootstrap"),
        ("compare bm25.txt dense.txt qrels.txt --alternative equivalence", "--margin 0.5"),
        ("compare bm25.txt dense.txt qrels.txt --margin 0.5", "--alternative equivalence"),
        ("compare bm25.txt dense.txt qrels.txt --fail-if-worse 0.9", "--measure AP"),
        ("leaderboard bm25.txt dense.txt qrels.txt --topics topics.tsv --plots svg", "--out site"),
        ("power --sd 0.1", "--difference 0.1"),
        ("power --sd 0.1", "--query-count 50"),
        ("fuse bm25.txt dense.txt --folds 2", "--tune qrels.txt"),
        ("fuse bm25.txt dense.txt --method wsum", "--weights 1,2"),
        ("fuse bm25.txt ranks.csv --method combsum", "--method rrf"),
        ("fuse bm25.txt ranks.csv --method combsum", "--norm rank"),
        ("fuse bm25.txt negative.txt --method combsum --norm max", "--norm min-max"),
        ("pool bm25.txt --method rbp", "--budget 5"),
        ("pool bm25.txt --budget 5", "--method rbp"),
        ("pool bm25.txt --qrels-columns grade=4", "--unjudged qrels.txt"),
    ],
)
def test_a_hint_works_when_it_is_followed(cli, write, tmp_path, monkeypatch, command, hinted):
    shutil.copytree(ROOT / "examples/compare", tmp_path, dirs_exist_ok=True)
    write("ranks.csv", "query_id,doc_id,rank\nq1,a,1\nq1,b,2\n")
    write("negative.txt", "q1 Q0 a 1 -1 s\nq1 Q0 b 2 -2 s\n")
    monkeypatch.chdir(tmp_path)
    refused = cli(*command.split())
    assert (refused.status, hinted.split()[0] in refused.err) == (2, True), refused.err
    followed = cli(*command.split(), *hinted.split())
    assert followed.status == 0, followed.err


def test_grades_as_words():
    expected = {"exact": 2, "not at all": 0, "strasse": -0.5}
    assert Reading(grades="Exact=2, Not at all = 0,Straße=-.5").grade_words() == expected
    assert Reading(grades={" EXACT": 2, "not at all": 0, "STRASSE": -0.5}).grade_words() == expected
    for grades in ("", "Exact", "Exact=high", "=1", "a=nan", "a=1,A=2", {"a": None}, {}, 3):
        with pytest.raises(evalkit.InputError, match="grades="):
            Reading.split({"grades": grades})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('depth = "10"', "depth is a whole number"),
        ("depth = true", "depth is a whole number"),
        ('drop_self = "no"', "drop_self is true or false"),
        ("run_columns = 3", "run_columns is text or a table"),
        ("queries = 3", "queries is text or a list"),
        ("dept = 3", "unknown key dept"),
    ],
)
def test_a_board_file_has_the_declared_keys_and_types(write, line, message):
    write("run.txt", "q Q0 a 1 1 s\n")
    write("qrels.txt", "q 0 a 1\n")
    board = write("board.toml", f'{line}\n[collections]\nc = "qrels.txt"\n[runs]\nr = "run.txt"\n')
    with pytest.raises(evalkit.InputError, match=message.replace(" is", "=? is")):
        evalkit.leaderboard(board)
