"""Every collection of ir_datasets is scored as its makers score it."""

import re
from fnmatch import fnmatchcase

import pytest

import evalkit
from evalkit import InputError
from evalkit.measures import parse_measures
from evalkit.scoring.collection_conventions import FAMILIES, convention_of, family_of
from evalkit.scoring.conventions import DEFAULT_MEASURES
from tests.scoring.made_up_collections import CASES, assert_values
from tests.support import peer

BY_NAME = {case.convention: case for case in CASES}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.convention)
NO_ANSWER = (
    r"(?i)^(not[ _-](relevant|valuable)|non\b|irrelevant|excluded)|(does not|not directly) answer|out of context"
)
# Where a collection's makers set another threshold than the wording of its grades suggests.
SET_BY_MAKERS = {"msmarco-document/trec-dl-hard*": 2, "trec-cast/v1/2019*": 1}
# Where ir_datasets differs from what NIST published: documents count from grade 1, and passages from grade 2.
NOT_AS_NIST = {"msmarco-document-v2": {"RR(rel=2)", "AP@100"}, "msmarco-passage-v2": {"AP@100"}}


@pytest.fixture(scope="module")
def registry():
    known = peer("ir_datasets").registry
    return {name: known[name] for name in known if known[name].has_qrels()}


def test_no_collection_is_undecided(registry):
    assert len(registry) > 500
    assert [name for name in registry if family_of(name) is None] == []
    # CLIRMatrix's ids are made on demand, from a list that has to be downloaded.
    names = [*registry, "clirmatrix/en/multi8/de/dev"]
    for family in FAMILIES:
        for pattern in family.patterns.split():
            assert any(fnmatchcase(name, pattern) and family_of(name) is family for name in names), pattern


def test_thresholds_and_exclusions_follow_the_meaning_of_the_grades(registry):
    for name, dataset in registry.items():
        convention, meanings = convention_of(name)[1], dataset.qrels_defs()
        worded = 1 + max((grade for grade, text in meanings.items() if re.search(NO_ANSWER, text)), default=0)
        official = next((rel for ids, rel in SET_BY_MAKERS.items() if fnmatchcase(name, ids)), max(worded, 1))
        assert convention.threshold == official, name
        measures = parse_measures(convention.measures or DEFAULT_MEASURES, convention.parameters)
        assert {each.threshold for each in measures} <= {None, official}, name
        barred = [grade for grade, text in meanings.items() if text == "Excluded from evaluation"]
        assert [convention.excluded] == (barred or [None]), name
        has_subtopics = "subtopic_id" in dataset.qrels_cls()._fields
        assert any(each.definition.qrels == "subtopics" for each in measures) == has_subtopics, name


def test_the_official_measures_come_with_no_option(registry):
    for name, dataset in registry.items():
        official = set(getattr(dataset, "documentation", dict)().get("official_measures", ()))
        ours = parse_measures(convention_of(name)[1].measures or DEFAULT_MEASURES)
        for label in official - NOT_AS_NIST.get(name.split("/")[0], set()):
            assert parse_measures(label)[0] in ours, name


@each_case
def test_an_id_or_its_object_selects_the_convention(case, monkeypatch, write):
    dataset = case.install(monkeypatch)
    runs = case.run, {"q": list(case.ranking)}, write("run", case.run_text())
    for run, qrels in zip(runs, (case.dataset, dataset, evalkit.load_qrels(case.dataset)), strict=True):
        assert_values(case, lambda measures, run=run, qrels=qrels: evalkit.score(run, qrels, measures).summary)
    assert any(f"selects the {case.convention} " in text for text in evalkit.score(case.run, case.dataset).notices)
    evaluator = evalkit.Evaluator(case.dataset, list(case.named))
    assert evaluator.score_query("q", list(case.ranking)) == pytest.approx(case.named)


@each_case
def test_a_file_is_scored_alike_when_the_convention_is_named(case, cli, write):
    arguments = write("run", case.run_text()), write("qrels", case.qrels_text()), "--convention", case.convention

    def summary(measures):
        return cli("score", *arguments, "--format=json", *(f"-m{name}" for name in measures or ())).json["summary"]

    assert_values(case, summary)
    assert cli("check", *arguments).status == 0


@each_case
def test_a_collection_can_be_written_and_given_to_trec_eval(case, monkeypatch, cli, write, tmp_path):
    case.install(monkeypatch)
    assert cli("trec-eval", "-mmap", case.dataset, write("run", case.run_text())).status == 0
    evalkit.write_qrels(case.dataset, path := tmp_path / "qrels.txt")
    assert_values(case, lambda measures: evalkit.score(case.run, path, measures, convention=case.convention).summary)


def test_leaving_a_convention_is_not_silent(monkeypatch):
    antique, bright = BY_NAME["antique"], BY_NAME["bright"]
    antique.install(monkeypatch), bright.install(monkeypatch)
    scores = evalkit.score(antique.run, antique.dataset, "RR", convention="default")
    assert scores.summary == {"RR": 1}
    assert "without the antique convention's rel=3" in scores.notices[0]
    scores = evalkit.score(bright.run, bright.dataset, "RR", convention="trec_eval9")
    assert scores.summary == {"RR": 1 / 4}
    assert "without the bright convention's excluded=-100" in scores.notices[0]
    assert (
        "ERR@5: computed on the grades as they stand" in evalkit.score(antique.run, antique.dataset, "ERR@5").notices[1]
    )


def test_a_document_is_excluded_for_its_query_alone_and_before_the_depth():
    qrels = {"1": {"a": -100, "b": 1}, "2": {"b": 1, "c": -1}, "3": {"a": -100, "c": -100, "b": 1}}
    run = {"1": {"a#1": 3, "c#1": 2, "b#1": 1}, "2": {"a#1": 3, "c#1": 2, "b#1": 1}, "3": {"a#2": 1}, "4": {"a#1": 1}}
    options = {"convention": "bright", "parent": "#"}
    scores = evalkit.score(run, qrels, "RR", depth=2, **options)
    assert scores.per_query == {"1": {"RR": 1 / 2}, "2": {"RR": 0}, "3": {"RR": 0}}
    peer("pytrec_eval")
    compared = evalkit.check(run, qrels, "RR", cross_check=True, **options).to_dict()["cross_check"]["RR"]
    assert compared["pytrec_eval"] == pytest.approx((1 / 2 + 1 / 3) / 2)


def test_settled_conflicts_get_a_notice(monkeypatch):
    (case := BY_NAME["trec-genomics"]).install(monkeypatch)
    assert "2 documents have several grades; took the highest" in evalkit.score(case.run, case.dataset).notices


def test_the_hints_for_conflicting_judgments_work(cli, write, tmp_path):
    rows = [("ann", "a", 1), ("bob", "a", 0), ("cy", "a", 1), ("ann", "b", 0), ("bob", "b", 0), ("cy", "b", 1)]
    run = write("run", "q Q0 b 1 2 t\nq Q0 a 2 1 t\n")
    qrels = write("qrels", "".join(f"q {who} {doc} {grade}\n" for who, doc, grade in rows))
    with pytest.raises(InputError, match=r"judged both 1 and 0; .* alpha_nDCG@20; .* evalkit vote"):
        evalkit.score(run, qrels, "RR")
    assert evalkit.score(run, qrels, ["RR", "alpha_nDCG@20"]).summary["RR"] == 1

    each = [
        write(f"{name}.txt", "".join(f"q 0 {doc} {grade}\n" for who, doc, grade in rows if who == name))
        for name in ("ann", "bob", "cy")
    ]
    lines = ["query_id,assessor,doc_id,grade\n", *(f"q,{who},{doc},{grade}\n" for who, doc, grade in rows)]
    for judgments in (each, [write("labels.csv", "".join(lines))]):
        assert cli("vote", *judgments, "--out", tmp_path / "voted.txt", "--force").status == 0
        assert evalkit.score(run, tmp_path / "voted.txt", "RR").summary == {"RR": 1 / 2}


def test_a_collection_that_cannot_be_fetched_is_refused(monkeypatch):
    def offline(_):
        raise ConnectionError("no route")

    monkeypatch.setattr(peer("ir_datasets"), "load", offline)
    with pytest.raises(InputError, match=r"could not fetch .*no route"):
        evalkit.load_qrels("clirmatrix/en/multi8/de/dev")
