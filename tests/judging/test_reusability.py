"""Leaving a team out of a pool, against hand arithmetic and against pytrec_eval on reduced qrels."""

import gzip
import re
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import kendalltau, rankdata

import evalkit
from tests.measures import support
from tests.support import peer, shared_data

# At depth 2, only A has "mine", though b has it deeper. Nobody pooled "far".
RUNS = {"a1": {"q": ["mine", "both"]}, "a2": {"q": ["no", "mine"]}, "b": {"q": ["both", "other", "mine"]}}
QRELS = {"q": {"mine": 1, "both": 1, "no": 0, "other": 0, "far": 1}}
TEAMS = {"a1": "A", "a2": "A", "b": "B"}


def left_out(teams=TEAMS, measures="AP", **options):
    return evalkit.reusability(RUNS, QRELS, measures, teams=teams, **{"depth": 2} | options)


def test_by_hand():
    result = left_out()
    assert [[row[key] for key in ("run", "score", "score_without", "rank", "rank_without")] for row in result.rows] == [
        ["a1", pytest.approx(2 / 3), 0.5 / 2, 1, 2],
        ["b", pytest.approx((1 + 2 / 3) / 3), pytest.approx((1 + 2 / 3) / 3), 2, 2],
        ["a2", pytest.approx(0.5 / 3), 0, 3, 3],
    ]
    assert [(row["unique"], row["unique_relevant"]) for row in result.teams] == [(2, 1), (1, 0)]
    assert result.tau == pytest.approx(1 / 3)
    assert "a1 loses most, 0.4167. a1 falls furthest, 1 place, from 1 to 2." in result.render()


def test_a_teams_own_runs_do_not_vouch_for_each_other():
    alone = left_out(None)
    assert alone.rows[0]["score_without"] == alone.rows[0]["score"]
    assert "each run is its own team" in alone.notices[0]
    assert left_out({"A": ["a1", "a2"], "B": ["b"]}).rows == left_out().rows


@pytest.mark.parametrize(
    "text",
    [
        "run,team\na1,A\na2,A\nb,B\n",
        "a1 A\na2 A\nb B\n",
        "\ufeffTeam;Run ID;Notes\r\nA;a1;\r\na ;a2;late\r\nB;b;\r\n",
        "runs/a1.txt\tA\na2.run.gz\tA\nb\tB\n",
        "group,submission\nA,a1\nA,a2\nB,b\n",
    ],
)
def test_teams_as_people_save_them(write, text):
    assert left_out(write("teams.txt", text)).rows == left_out().rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a1,A\nb,B\n", "1 run has no team: a2"),
        ("A,a1\nA,a2\nB,b\n", "it lists A, A, B instead"),
        ("run,team\na1,A\na2,\nb,B\n", "line 3: a2 has no team"),
        ("run,team\na1,A\na2,A\nb,B\na1,B\n", "line 5: a1 is in both A and B"),
        ("a1,A\na2,A\nb,A\n", "at least 2 teams"),
        ("a1\na2\nb\n", "two columns"),
    ],
)
def test_bad_teams(write, text, message):
    with pytest.raises(evalkit.InputError, match=message):
        left_out(write("teams.csv", text))


def test_doubts_about_the_pool_are_noticed():
    assert "not given" in left_out(TEAMS | {"c": "C"}).notices[0]
    docs = [f"d{number}" for number in range(30)]
    runs, teams = {"a": {"q": docs}, "b": {"q": docs}}, {"a": "A", "b": "B"}
    for judged, notice in ((30, "may be deeper"), (5, "only 50%"), (10, "")):
        found = evalkit.reusability(runs, {"q": dict.fromkeys(docs[:judged], 1)}, teams=teams).notices
        assert [notice in text for text in found] == [True] * bool(notice)


@pytest.mark.parametrize("measure", ["alpha_nDCG@5", "Latency"])
def test_measures_that_a_pool_does_not_bear_on_are_refused(write, measure):
    with pytest.raises(evalkit.InputError, match="one grade to a document"):
        evalkit.reusability(RUNS, write("qrels.txt", "q 1 mine 1\n"), measure, teams=TEAMS)


def reduced_qrels(runs, qrels, teams, depth):
    found = defaultdict(set)
    for name, run in runs.items():
        for query, docs in run.items():
            for doc in sorted(docs, key=lambda doc: (docs[doc], doc), reverse=True)[:depth]:
                found[query, doc].add(teams[name])
    return {
        team: {q: {doc: grade for doc, grade in docs.items() if found[q, doc] != {team}} for q, docs in qrels.items()}
        for team in set(teams.values())
    }


def test_every_measure_agrees_with_scoring_on_reduced_qrels():
    runs = {str(seed): support.collection(seed, 6, ties=True)[0] for seed in range(3)}
    qrels = {query: docs | {"unpooled": 1} for query, docs in support.collection(9, 6, grades=(0, 1, 2))[1].items()}
    names = [support.names_of(each)[0] for each in support.built_in() if each.qrels == "plain"]
    teams = {name: name for name in runs}
    found = evalkit.reusability(runs, qrels, names, teams=teams, depth=5).rows
    for team, reduced in reduced_qrels(runs, qrels, teams, 5).items():
        expected = evalkit.score(runs[team], reduced, names).summary
        assert {row["measure"]: row["score_without"] for row in found if row["run"] == team} == pytest.approx(expected)
    # A query may lose all its judgments.
    bare = {"a": {"q": ["x"], "p": ["x"], "r": ["x"]}, "b": {"q": ["y"], "p": ["x"], "r": ["y"]}}
    rows = evalkit.reusability(bare, {query: {"x": 1} for query in "pqr"}, names).rows
    assert np.isfinite([row["score_without"] for row in rows]).all()
    assert next(row["score_without"] for row in rows if row["measure"].startswith("AP(")) == 1 / 3


@pytest.mark.peers
def test_dl_2021_against_pytrec_eval(cli, write):
    pytrec_eval, folder = peer("pytrec_eval"), shared_data("trec-dl-2021")
    runs = {}
    for path in sorted(folder.glob("runs/*.gz"))[::3]:
        with gzip.open(path, "rt") as file:
            run = pytrec_eval.parse_run(file)
        runs[path.stem] = {q: {doc: float(np.float32(score)) for doc, score in docs.items()} for q, docs in run.items()}
    teams = {name: re.match("[a-z]{1,3}", name.lower())[0] for name in runs}
    qrels = pytrec_eval.parse_qrel((folder / "qrels.txt").read_text().splitlines())
    file = write("teams.tsv", "".join(f"{run}\t{team}\n" for run, team in teams.items()))
    paths = [folder / f"runs/{name}.gz" for name in runs]
    options = ["-m", "ndcg_cut_10", "-m", "map", "--precision", "float32", "--format", "json"]
    found = cli("reusability", *paths, folder / "qrels.txt", "--teams", file, *options).json

    def means(judgments):
        evaluate = pytrec_eval.RelevanceEvaluator(judgments, {"ndcg_cut.10", "map"}).evaluate
        values = [list(evaluate(run).values()) for run in runs.values()]
        return {key: [sum(v[key] for v in each) / len(qrels) for each in values] for key in ("ndcg_cut_10", "map")}

    full, reduced = means(qrels), {team: means(each) for team, each in reduced_qrels(runs, qrels, teams, 10).items()}
    for row in found["rows"]:
        scores, at = reduced[row["team"]][row["measure"]], list(runs).index(row["run"])
        assert [row["score"], row["score_without"]] == pytest.approx([full[row["measure"]][at], scores[at]], abs=1e-12)
        assert row["rank_without"] == rankdata(np.negative(scores), "min")[at]
    for row in found["teams"]:
        assert row["tau"] == pytest.approx(kendalltau(full[row["measure"]], reduced[row["team"]][row["measure"]])[0])
    own = [reduced[teams[name]]["ndcg_cut_10"][at] for at, name in enumerate(runs)]
    assert found["tau"] == pytest.approx(kendalltau(full["ndcg_cut_10"], own)[0])
