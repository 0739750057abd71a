"""The rankings that are shown are those that were scored, with the right texts."""

import json

import pytest

import evalkit
from tests.measures import support
from tests.support import shared_data

OLD, QRELS = support.collection(3, queries=12, grades=(-2, 0, 0, 1, 1, 2, 3), ties=True)
NEW = support.collection(4, queries=12, ties=True)[0]
del NEW["5"]


def shown(why, side=-1):
    return {query["query"]: [each["document"] for each in query["rankings"][side]] for query in why.queries}


def bracketed(document):
    return "".join(f"[{piece}]" if is_marked else piece for piece, is_marked in document["snippet"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ties": "file"},
        {"ties": "best"},
        {"ties": "worst", "depth": 4},
        {"judged_only": True, "depth": 9},
        {"judged_only": True, "ties": "best"},
        {"convention": "trec_eval9"},
        {"rank_by": "distance"},
        {"queries": ["2", "5", "9"]},
    ],
    ids=str,
)
def test_the_rankings_as_shown_score_what_the_run_scores(options):
    queries = options.get("queries", list(QRELS))
    why = evalkit.explain([OLD, NEW], QRELS, "nDCG", query=queries, show=99, **options)
    for side, (run, key) in enumerate([(OLD, "baseline_value"), (NEW, "value")]):
        expected = evalkit.score(run, QRELS, ["nDCG", "SetP"], **{"queries": "judged"} | options).per_query
        assert evalkit.score(shown(why, side), QRELS, ["nDCG", "SetP"], queries=queries).per_query == expected
        for query in why.queries:
            assert query[key] == expected[query["query"]]["nDCG"]
            listed = query["rankings"][side]
            assert [each["ranks"][side] for each in listed] == list(range(1, len(listed) + 1))
            assert [each["grade"] for each in listed] == [
                QRELS[query["query"]].get(each["document"]) for each in listed
            ]
            other = shown(why, 1 - side)[query["query"]]
            places = [other.index(each["document"]) + 1 if each["document"] in other else None for each in listed]
            assert [each["ranks"][1 - side] for each in listed] == places


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        ("x 1, z 1, a 1, y 2", {}, "y z x a"),
        ("x 1, z 1, a 1, y 2", {"ties": "file"}, "y x z a"),
        ("x 1, z 1, a 1, y 2", {"ties": "best"}, "y a z x"),
        ("x 1.000000001, y 1, a 0", {}, "x y a"),
        ("x 1.000000001, y 1, a 0", {"convention": "trec-dl"}, "y x a"),
        ("x 3, a 1, y 2, a 4", {"duplicates": "best"}, "a x y"),
        ("q 3, x 2, a 1", {"convention": "beir"}, "x a"),
        ("x#1 4, a#2 3, x#2 2, y#1 1, a#1 0", {"parent": "#"}, "x#1 a#2 y#1"),
        ("x#1 4, a#2 3, x#2 2, y#1 1", {"parent": "#", "chunk_depth": 3}, "x#1 a#2"),
    ],
)
def test_unjudged_documents_stand_where_the_scoring_put_them(write, rows, options, expected):
    run = write("run.txt", "".join(f"q Q0 {doc} 0 {score} s\n" for doc, score in map(str.split, rows.split(","))))
    assert shown(evalkit.explain(run, {"q": {"a": 1}}, "RR", **options)) == {"q": expected.split()}


def test_a_document_shows_each_runs_own_passage():
    texts = {"d#1": "first bone", "d#2": "second bone", "e": "whole", "f": "missed bones"}
    runs = [{"q": ["d#1", "e#1"]}, {"q": ["e#1", "d#2", "d#1"]}]
    why = evalkit.explain(runs, {"q": {"d": 1, "f": 1}}, "RR", parent="#", collection=texts, topics={"q": "bones"})
    (query,) = why.queries
    assert [list(map(bracketed, top)) for top in query["rankings"]] == [
        ["first [bone]", "whole"],
        ["whole", "second [bone]"],
    ]
    assert [(each["document"], each["part"]) for each in query["changes"]] == [("d", -0.5)]
    assert list(map(bracketed, query["missed"])) == ["missed [bones]"]


def test_texts_come_from_the_run_before_the_collection():
    log = [
        {"query_id": "red fox", "results": [{"id": "b", "title": "B", "text": "a red hen"}, {"id": "a", "text": ""}]}
    ]
    why = evalkit.explain([log], {"red fox": {"a": 1, "c": 1}}, "RR", collection={"a": "foxes", "b": "no"})
    assert [(each["title"], bracketed(each)) for each in why.queries[0]["rankings"][0]] == [
        ("B", "a [red] hen"),
        ("", "[foxes]"),
    ]
    assert why.notices == ["the collection lacks 1 document that would be shown: c"]


def test_a_failed_query_shows_nothing():
    log = [{"query_id": "q", "results": ["a"], "error": "timeout"}, {"query_id": "r", "results": ["a"], "error": None}]
    why = evalkit.explain([log], {"q": {"a": 1}, "r": {"a": 1}}, "RR", failed="zero")
    assert shown(why) == {"q": [], "r": ["a"]}


def test_a_grade_of_a_model_and_an_undrawn_document_are_told_apart(write):
    qrels = write("qrels.txt", "q model=m a 1\nq 0 b 1\n")
    (query,) = (why := evalkit.explain({"q": ["b", "a"]}, qrels, "AP")).queries
    assert [each["by_model"] for each in query["rankings"][0]] == [False, True]
    assert "1 (model)" in why.render()
    data = shared_data("trec-dl-2021")
    sample = next(file for file in (data / "sampled").iterdir() if "qrels" in file.name)
    why = evalkit.explain(data / "runs/p_bm25.gz", sample, "infAP", top=20)
    assert {each["grade"] for query in why.queries for each in query["rankings"][0]} == {None, 0, 1, 2, 3}


TEXT = "  Tomatoes like warmth. Sow the seeds\nindoors about eight weeks before the last frost. Water well."
START, END = TEXT.index("Sow"), TEXT.index(". Water")
SPANS = [
    {"query_id": "q", "doc_id": "d", "start": START, "end": END},
    {"query_id": "q", "doc_id": "d", "start": 2, "end": 10},
]


def chunks(*bounds, with_texts=False):
    return [
        {"query_id": "q", "doc_id": "d", "start": start, "end": end, "score": -rank}
        | ({"text": TEXT[start:end]} if with_texts else {})
        for rank, (start, end) in enumerate(bounds)
    ]


@pytest.mark.parametrize("with_texts", [False, True])
def test_an_answer_is_marked_within_its_chunks(with_texts):
    runs = [chunks((0, 45), (45, 98), with_texts=with_texts), chunks((87, 98), (11, 45), with_texts=with_texts)]
    why = evalkit.explain(runs, SPANS, "SpanRecall@2", **{} if with_texts else {"collection": {"d": TEXT}})
    (query,) = why.queries
    assert [[(each["document"], each["grade"], bracketed(each)) for each in top] for top in query["rankings"]] == [
        [
            ("d 0-45", 1, " [Tomatoes] like warmth. [Sow the seeds indoors]"),
            ("d 45-98", 1, "[ about eight weeks before the last frost]. Water well."),
        ],
        [("d 87-98", None, "Water well."), ("d 11-45", 1, "like warmth. [Sow the seeds indoors]")],
    ]
    whole = END - START + 8
    assert [(each["document"], each["change"], each["part"]) for each in query["changes"]] == [
        (f"d {START}-{END}", "reordered", pytest.approx((45 - END) / whole)),
        ("d 2-10", "lost", pytest.approx(-8 / whole)),
    ]
    assert [each["document"] for each in query["missed"]] == ["d 2-10"]


@pytest.mark.parametrize("measure", ["SpanPrecision@1", "SpanRecall(chars=50)", "RR", "nDCG@2", "AP", "P@3", "R@1"])
def test_the_parts_of_answers_add_up(measure):
    runs = [chunks((0, 98), (45, 98)), chunks((87, 98), (11, 70), (0, 11))]
    before, after = (evalkit.score(run, SPANS, measure).summary[measure] for run in runs)
    (query,) = evalkit.explain(runs, SPANS, measure, query="q").queries
    assert sum(each["part"] for each in query["changes"]) == pytest.approx(after - before)
    assert after != before


def test_an_answer_that_is_a_text_is_marked_whatever_its_spacing():
    log = [
        {
            "user_input": "When?",
            "retrieved_contexts": [
                "Cafe\u0301 ﬁrst. SOW the  seeds indoors about",
                "nothing",
                "eight weeks before the last frost. More",
            ],
            "reference_contexts": [
                "sow the seeds indoors about eight weeks before the last frost",
                "water well and often",
            ],
        }
    ]
    (query,) = evalkit.explain([log], log, "SpanRecall@3").queries
    assert list(map(bracketed, query["rankings"][0])) == [
        "Cafe\u0301 ﬁrst. [SOW the seeds indoors about]",
        "nothing",
        "[eight weeks before the last frost]. More",
    ]
    assert [(each["document"], bracketed(each)) for each in query["missed"]] == [("answer 2", "water well and often")]


def test_chunks_are_named_by_their_pages():
    run = [
        {"query_id": "q", "doc_id": "d", "first_page": page, "last_page": page + 1, "score": -page} for page in (1, 4)
    ]
    why = evalkit.explain([run], [{"query_id": "q", "doc_id": "d", "first_page": 5, "last_page": 5}], "RR")
    assert [(each["document"], each["grade"]) for each in why.queries[0]["rankings"][0]] == [
        ("d pages 1-2", None),
        ("d pages 4-5", 1),
    ]
    assert why.reranking is None


def test_ir_datasets_lends_its_documents_and_queries(ir_datasets_home):
    why = evalkit.explain({"1": ["184", "1400"]}, "cranfield", "AP", collection="cranfield", query=1)
    (query,) = why.queries
    assert query["text"].startswith("what similarity laws")
    assert query["rankings"][0][0]["title"].startswith("scale models for thermo-aeroelastic research")


def test_the_largest_loss_on_dl_2021_has_the_values_of_trec_eval(cli):
    import gzip

    import pytrec_eval

    data = shared_data("trec-dl-2021")
    runs = [data / f"runs/{name}.gz" for name in ("p_bm25", "TUW_DR_Base")]
    with open(data / "qrels.txt") as file:
        peer = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), {"ndcg_cut.10"})
    before, after = (
        peer.evaluate(pytrec_eval.parse_run(gzip.decompress(run.read_bytes()).decode().splitlines())) for run in runs
    )
    differences = {query: after[query]["ndcg_cut_10"] - before[query]["ndcg_cut_10"] for query in before}
    done = cli("explain", *runs, data / "qrels.txt", "--convention", "trec-dl", "--format", "json")
    found = json.loads(done.out)
    assert [query["query"] for query in found["queries"]] == sorted(differences, key=differences.get)[:3]
    assert {row["query"]: row["difference"] for row in found["per_query"]} == pytest.approx(differences)
    assert sum(each["part"] for each in found["changes"].values()) == pytest.approx(sum(differences.values()) / 53)
