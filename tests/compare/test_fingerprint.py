"""Results remember their qrels, so that those of different qrels are never set against each other."""

import itertools
import pickle

import pytest

import evalkit
from evalkit import Evaluator, InputError
from evalkit.boards.entries import Entry, score_entry
from evalkit.boards.standings import rank_entries
from tests.compare.support import QRELS, RUNS

OTHER_QRELS = QRELS | {"q3": {"hit": 1, "miss1": 1}}


def fingerprint(qrels, measure="AP"):
    return Evaluator(qrels, measure, strict=False).qrels_fingerprint


@pytest.mark.parametrize("function", [evalkit.compare, evalkit.power])
@pytest.mark.parametrize("options", [{}, {"ci": True}])
def test_scores_of_different_qrels_are_refused(function, options):
    base = evalkit.score(RUNS["base"], QRELS, "RR", **options)
    good = pickle.loads(pickle.dumps(evalkit.score(RUNS["good"], OTHER_QRELS, "RR", **options)))
    with pytest.raises(InputError, match=r"good.* and .*base.* different qrels"):
        function({"base": base, "good": good})


def test_stored_entries_of_different_qrels_are_refused():
    evaluators = {"base": Evaluator(QRELS, "RR"), "good": Evaluator(OTHER_QRELS, "RR")}
    entries = [score_entry(name, each, each.judge(RUNS[name])) for name, each in evaluators.items()]
    with pytest.raises(InputError, match="different qrels"):
        rank_entries([Entry.from_dict(entry.to_dict()) for entry in entries])


def test_order_format_and_repeated_lines_do_not_matter(write):
    long = "x" * 70
    forms = [
        {"1": {"a": 2, long: 0}, "2": {"a": 1}},
        {2: {"a": 1.0}, 3: {}, 1: {long: -0.0, "a": 2}},
        write("trec.txt", f"1 0 {long} 0\n2 Q0 a 1\n1 0 a 2\n1 0 a 2\n"),
        write("table.csv", f"doc_id,query_id,relevance\na,2,1\na,1,2.0\n{long},1,0\n"),
        evalkit.load_qrels(write("groups.txt", f"1 7 {long} 0\n2 7 a 1\n1 8 a 2\n"), grouped=True),
    ]
    assert len(set(map(fingerprint, forms))) == 1


def test_any_other_grade_document_or_query_matters():
    places = list(itertools.product(("1", "2"), ("passage_a", "passage_b", "message_a")))
    found = set()
    for grades in itertools.product((None, 0, 1), repeat=len(places)):
        rows = [(*place, grade) for place, grade in zip(places, grades, strict=True) if grade is not None]
        found.add(fingerprint({query: {doc: g for q, doc, g in rows if q == query} for query in "12"}) if rows else "")
    assert len(found) == 3 ** len(places)


@pytest.mark.parametrize(
    ("measure", "line"), [("alpha_nDCG@5", "1 {} {} {}\n"), ("prefs_simp", "1 user {} {} {}\n")], ids=["groups", "sub"]
)
def test_groups_matter_but_not_their_names(write, measure, line):
    def of(groups):
        lines = [line.format(group, doc, grade) for grade, (group, doc) in enumerate(zip(groups, "abcd", strict=True))]
        return fingerprint(write(f"{groups}.txt", "".join(lines)), measure)

    assert of("1122") == of("9933") != of("1212")


def test_fingerprints_of_separate_queries_combine():
    first, second = {"1": {"a": 1, "b": 0}}, {"2": {"a": 1}, "3": {"c": 2}}
    assert int(fingerprint(first), 16) ^ int(fingerprint(second), 16) == int(fingerprint(first | second), 16)
