"""A Python function judges: grades, scores with thresholds, batches, and a cache only under a name."""

import numpy as np
import pytest

import evalkit

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.InputWarning")


def sheet(count):
    return [{"query": "q", "doc": f"d{n}", "query_text": "tea", "text": str(n)} for n in range(count)]


def test_only_a_grade_on_the_scale_is_a_label():
    values = [2, np.float32(3), np.array([1]), {"grade": 0}, '{"grade": 1}', 0.7, 4, -1, None, np.nan, True, [1, 2]]
    labels = evalkit.judge(sheet(13), lambda _, text: values[int(text)])
    assert labels.qrels.to_dict() == {"q": {"d0": 2, "d1": 3, "d2": 1, "d3": 0, "d4": 1}}
    assert labels.counts == {"pairs": 13, "labelled": 5, "invalid": 7, "failed": 1, "no_text": 0}
    assert "first d5 for query q: 0.7; thresholds= turns scores into grades" in labels.notices[0]
    assert evalkit.score({"q": ["d3", "d0"]}, labels, "RR").summary == {"RR": 0.5}


def test_thresholds_turn_cached_scores_into_grades(tmp_path):
    batches = []

    def scores(queries, texts):
        batches.append(len(queries))
        return np.array(texts, float) - 2

    options = {"batch_size": 3, "out": tmp_path / "m.qrels", "force": True}
    first = evalkit.judge(sheet(4), scores, model="ce", thresholds=[-1, 0.5], **options)
    second = evalkit.judge(sheet(4), scores, model="ce", thresholds=0, **options)
    assert (first.qrels.grades.tolist(), second.qrels.grades.tolist(), batches) == ([0, 1, 1, 2], [0, 0, 1, 1], [3, 1])
    assert (first.mark.scale, second.mark.scale) == ((0, 2), (0, 1))
    assert first.mark.prompt != second.mark.prompt
    # Unnamed, it may run other weights each time.
    assert [evalkit.judge(sheet(4), scores, thresholds=0, **options).calls for _ in range(2)] == [2, 2]


def test_a_function_may_take_ids_or_the_prompt():
    async def ask(prompt):
        return '{"grade": 3}' if '<document>"1"</document>' in prompt else "0"

    assert evalkit.judge(sheet(2), ask).qrels.grades.tolist() == [0, 3]
    by_id = evalkit.judge(sheet(2), model=lambda query, text, doc_id: doc_id == "d0", scale="0-1")
    assert by_id.qrels.grades.tolist() == [1, 0]


def test_a_sample_stands_for_its_whole_pool():
    run, texts = {"q": list("abcdef")}, evalkit.load_collection({it: it for it in "abcdef"}, queries={"q": "tea"})
    sample = evalkit.pool([run], method="sample", budget=3, collection=texts)
    assert evalkit.judge(sample, lambda *_: 1, collection=texts).qrels.to_dict() == {"q": dict.fromkeys("abcdef", 1)}
    with pytest.raises(evalkit.InputError, match="all of the pool"):
        evalkit.judge(sample, lambda *_: 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"thresholds": "2,1"}, "rising numbers"),
        ({"thresholds": 1, "scale": "0-3"}, "takes 3 numbers"),
        ({"cache": "answers"}, "name it with model="),
        ({"params": {"seed": 1}}, "is for a URL"),
        ({"prompt": "{query} {document}"}, "whose parameter is called prompt"),
        ({"fields": "text"}, "is for a collection="),
        ({"collection": {"x": "y"}, "queries": {"q": "tea"}}, "none of the documents to judge"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(evalkit.InputError, match=cause):
        evalkit.judge(sheet(1), lambda *_: 1, **options)
