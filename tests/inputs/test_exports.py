"""Other tools' files. In each, k1's first relevant document is second and k2's is first, so RR is 0.75."""

import json

import pandas
import pyarrow
import pytest

import evalkit
from evalkit import InputError
from tests.inputs.support import file, parquet_bytes

RANKED = {"k1": {"b": 2.5, "a": 1.5}, "k2": {"c": 2.5, "d": 1.5}}
GRADED = {"k1": {"a": 2, "b": 0}, "k2": {"c": 1, "d": 2}}


def records(docs, id_key, number_key, spell=float):
    return [{id_key: doc, number_key: spell(number)} for doc, number in docs.items()]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def response(docs, spell=float):
    hits = [
        hit | {"_index": "shop", "_source": {"sku": hit["_id"].upper()}}
        for hit in records(docs, "_id", "_score", spell)
    ]
    return {"took": 3, "hits": {"total": {"value": len(docs), "relation": "eq"}, "max_score": None, "hits": hits}}


def responses(spell=float):
    return [{"query_id": query} | response(docs, spell) for query, docs in RANKED.items()]


def by_gain(docs):
    return {str(gain): [doc for doc in docs if docs[doc] == gain] for gain in set(docs.values())}


def with_gains(docs):
    return {doc: {"gain": gain} for doc, gain in docs.items()}


def query_groups(form, has_placeholder=True):
    def query(text):
        return {"template": "plain.json", "placeholders": {"$query" if has_placeholder else "$words": text}}

    return [
        {"name": "about " * has_placeholder + text, "queries": [query(text)], "relevant_documents": form(docs)}
        for text, docs in GRADED.items()
    ]


RANKLLM = [
    {"query": {"text": "why", "qid": query}, "candidates": records(docs, "docid", "score")}
    for query, docs in RANKED.items()
]
JUDGMENT_LIST = {
    "name": "mine",
    "judgmentRatings": [
        {"query": query, "ratings": records(docs, "docId", "rating", "{:.3f}".format)} for query, docs in GRADED.items()
    ],
}
RUNS = {
    "responses": ("elasticsearch", responses()),
    "responses sorted by a field": ("elasticsearch", responses(lambda _: None)),
    "responses whose scores do not give the order": ("elasticsearch", responses(lambda score: -score)),
    "responses with tied scores": ("elasticsearch", responses(lambda _: 1.0)),
    "responses with some scores": ("elasticsearch", [responses()[0], responses(lambda _: None)[1]]),
    "responses under a key": ("elasticsearch", [{"qid": q, "response": response(docs)} for q, docs in RANKED.items()]),
    "responses by query": ("elasticsearch", {query: response(docs) for query, docs in RANKED.items()}),
    "an empty response first": ("elasticsearch", [{"query_id": "k0"} | response({}), *responses()]),
    "MTEB": ("mteb", {"mteb_model_meta": {"model_name": "m", "revision": "1"}, "default": {"test": RANKED}}),
    "Pyserini": (
        "dpr",
        {
            q: {"question": "why", "answers": ["so"], "contexts": records(d, "docid", "score", str)}
            for q, d in RANKED.items()
        },
    ),
    "DPR": ("dpr", [{"question": q, "answers": [], "ctxs": records(d, "id", "score", str)} for q, d in RANKED.items()]),
    "RankLLM": ("rankllm", RANKLLM),
}
QRELS = {
    "Quepid": ("quepid", {"queries": [{"query": query, "ratings": docs} for query, docs in GRADED.items()]}),
    "Quepid's case": (
        "quepid",
        {
            "case_name": "c",
            "queries": [{"query_text": q, "ratings": records(d, "doc_id", "rating")} for q, d in GRADED.items()],
        },
    ),
    "Quepid for RRE": (
        "rre",
        {
            "id_field": "id",
            "queries": [
                {"placeholders": {"$query": "unrated"}},
                *({"placeholders": {"$query": q}, "relevant_documents": by_gain(d)} for q, d in GRADED.items()),
            ],
        },
    ),
    "OpenSearch": ("opensearch", JUDGMENT_LIST),
    "OpenSearch, as fetched": ("opensearch", {"took": 1, "hits": {"hits": [{"_id": "x", "_source": JUDGMENT_LIST}]}}),
    "RRE": ("rre", {"index": "shop", "topics": [{"description": "t", "query_groups": query_groups(with_gains)}]}),
    "RRE by gain, with no topics": ("rre", {"index": "shop", "query_groups": query_groups(by_gain)}),
    "RRE by the groups' names": ("rre", {"index": "shop", "query_groups": query_groups(with_gains, False)}),
}
FORMS = {
    "compact": lambda value: file(lines(value) if isinstance(value, list) else json.dumps(value)),
    "indented": lambda value: file(json.dumps(value, indent=2)),
    "in Python": lambda value: value,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("export", RUNS)
def test_runs(export, form):
    format, content = RUNS[export]
    scores = evalkit.score(FORMS[form](content), GRADED, "RR")
    assert (scores.summary, scores.inputs["run"].format) == ({"RR": 0.75}, format)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("export", QRELS)
def test_qrels(export, form):
    format, content = QRELS[export]
    qrels = evalkit.load_qrels(FORMS[form](content))
    assert (qrels.to_dict(), qrels.origin.format) == (GRADED, format)


@pytest.mark.parametrize(
    "form",
    [pandas.DataFrame, pyarrow.Table.from_pylist, lambda rows: file(parquet_bytes(pyarrow.Table.from_pylist(rows)))],
)
def test_responses_in_a_frame_keep_their_scores(form):
    assert evalkit.load_run(form(responses())).to_dict() == RANKED
    by_sku = evalkit.load_run(form(responses()), run_columns="doc=_source.sku")
    assert by_sku.to_dict()["k1"] == {"B": 2.5, "A": 1.5}


def test_the_queries_of_a_group_share_its_judgments():
    group = query_groups(with_gains)[0]
    group["queries"].append({"placeholders": {"$query": "other words"}})
    assert evalkit.load_qrels({"query_groups": [group]}).to_dict() == {"k1": GRADED["k1"], "other words": GRADED["k1"]}


def test_one_of_several_splits_is_chosen():
    predictions = {"mteb_model_meta": {}, "default": {"dev": {"k1": {"a": 1.5}}, "test": RANKED}}
    with pytest.raises(
        InputError, match=r'default\.dev, default\.test; choose one, as in run_columns="query=default\.dev"'
    ):
        evalkit.load_run(file(json.dumps(predictions)))
    assert evalkit.load_run(file(json.dumps(predictions)), run_columns="query=default.test").to_dict() == RANKED


@pytest.mark.parametrize(
    "text",
    [
        "k1 a L2\nk1 b L0\nk2 c L1\nk2 d L2\n",
        "k1 0 a L2\nk1 0 b L0\nk2 0 c L1\nk2 0 d L2\n",
        "k1 0 a 1 2\nk1 0 b 1 0\nk2 0 c 1 1\nk2 0 d 2 2\n",
        "query,docid,rating\nk0\nk1,a,2\nk1,b,0\nk1,z,\nk2,c,1\nk2,d,2\n",
        "# qid:k1: mug\n\n2\tqid:k1\t # a\tmug\n0 qid:k1 # b mug\n1 qid:k2 # c\n2 qid:k2 # d\n",
    ],
    ids=["NTCIR", "NTCIR in four columns", "sampled", "Quepid", "RankLib"],
)
def test_qrels_as_text(text):
    assert evalkit.load_qrels(file(text)).to_dict() == GRADED


@pytest.mark.parametrize("scores", [(2.5, 1.5), (0, 0), (1, 2)])
def test_ntcir_scores_a_run_in_the_order_of_its_lines(scores):
    run = "<SYSDESC>one two three 4 5 six</SYSDESC>\nk1 0 a 1 {} x\nk1 0 b 2 {} x\n".format(*scores)
    assert evalkit.score(file(run), {"k1": {"a"}}, "RR").summary == {"RR": 1}


POINTS = [
    {"meta": {"topic": query}, "points": [{"id": 9, "score": s, "payload": {"sku": d}} for d, s in docs.items()]}
    for query, docs in RANKED.items()
]


@pytest.mark.parametrize("form", [*FORMS.values(), pandas.DataFrame, pyarrow.Table.from_pylist])
@pytest.mark.parametrize("columns", ["doc=points.payload.sku,score=points.score", "doc=points.payload.sku"])
def test_dotted_paths(columns, form):
    assert evalkit.load_run(form(POINTS), run_columns=f"query=meta.topic,{columns}").to_dict() == RANKED


@pytest.mark.parametrize("form", [*FORMS.values(), pandas.DataFrame, pyarrow.Table.from_pylist])
def test_dotted_paths_with_a_row_to_each_document(form):
    rows = [{"q": {"id": q}, "hit": {"sku": d, "bm25": s}} for q in RANKED for d, s in RANKED[q].items()]
    assert evalkit.load_run(form(rows), run_columns="query=q.id,doc=hit.sku,score=hit.bm25").to_dict() == RANKED


@pytest.mark.parametrize("form", FORMS)
def test_dotted_paths_within_one_object(form):
    judged = {"version": 2, "data": [{"text": q, "labels": records(d, "sku", "stars")} for q, d in GRADED.items()]}
    columns = "query=data.text,doc=data.labels.sku,grade=data.labels.stars"
    assert evalkit.load_qrels(FORMS[form](judged), qrels_columns=columns).to_dict() == GRADED


def test_a_path_that_is_not_there_is_named():
    with pytest.raises(InputError, match=r"no column is called points\.payload\.ean"):
        evalkit.load_run(POINTS, run_columns="query=meta.topic,doc=points.payload.ean")


def test_documents_may_have_records_of_their_own():
    assert (
        evalkit.load_qrels({q: {d: {"relevance": g} for d, g in GRADED[q].items()} for q in GRADED}).to_dict() == GRADED
    )
    assert evalkit.load_run({q: {d: {"score": s} for d, s in RANKED[q].items()} for q in RANKED}).to_dict() == RANKED
