"""Dense arrays from a training loop."""

import pickle
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import evalkit
from evalkit.measures import definitions, parse_measures
from evalkit.scoring import training_loop
from evalkit.scoring.batch_scores import BatchScores
from evalkit.scoring.training_loop import score_batch
from tests.support import peer

AVERAGED = ["nDCG@3", "DCG", "AP", "AP@2", "RR@3", "P@2", "R@3", "Success@1", "AP(rel=2)", "nDCG(dcg='exp-log2')@2"]


def arrays(queries=60, width=12, levels=5):
    random = np.random.default_rng(0)
    labels = random.choice(4, (queries, width), p=[0.7, 0.1, 0.1, 0.1])
    labels[0] = 0
    return random.integers(-levels, levels, labels.shape) / 4, labels, random.random(labels.shape) < 0.7


@pytest.mark.parametrize("levels", [1, 5, 10**9])
@pytest.mark.parametrize("k", [1, 5, 50, None])
def test_ndcg_is_scikit_learns_over_several_blocks(monkeypatch, levels, k):
    monkeypatch.setattr(training_loop, "_BLOCK_CELLS", 200)
    scores, labels, _ = arrays(levels=levels)
    name = f"nDCG@{k}" if k else "nDCG"
    for each in (labels, labels / 3, labels > 0):
        assert score_batch(scores - 0.1, each, name).summary[name] == pytest.approx(ndcg_score(each, scores, k=k))


def test_binary_measures_are_trec_evals_with_padding():
    scores, labels, mask = arrays(levels=10**5)
    run, qrels = (
        {str(row): {str(doc): each[row, doc].item() for doc in mask[row].nonzero()[0]} for row in range(len(mask))}
        for each in (scores, labels)
    )
    names = ["map", "recip_rank", "P_5", "recall_5", "Rprec", "bpref", "ndcg_cut_5"]
    expected = peer("pytrec_eval").RelevanceEvaluator(qrels, set(names)).evaluate(run)
    padded = np.where(mask, scores, np.nan), np.where(mask, labels, -100)
    for name in names:
        assert score_batch(*padded, name, mask).values[name] == pytest.approx([expected[row][name] for row in run])


def test_ties_count_as_the_mean_over_their_orders():
    scores, labels = np.array([2, 1, 1, 1, 1, 0]), np.array([0, 2, 0, 1, 0, 1])
    untied = np.array([scores + np.array([0, *order, 0]) / 10 for order in permutations(range(4))])
    for name in AVERAGED:
        each_order = score_batch(untied, np.tile(labels, (24, 1)), name)
        assert score_batch(scores, labels, name).summary == pytest.approx(each_order.summary)


def test_a_constant_model_scores_as_chance_or_worse():
    for labels in np.eye(4):
        summary = score_batch(np.zeros(4), labels, ["RR", "P@1", "Rprec"]).summary
        assert summary == pytest.approx({"RR": (1 + 1 / 2 + 1 / 3 + 1 / 4) / 4, "P@1": 1 / 4, "Rprec": 0})


def plain_measures():
    names = [*AVERAGED, "nDCG(dcg='letor')@5", "nDCG(gains={0:1})@3", "P(judged_only=True)@3", "R(capped=True)", "SetP"]
    for name, each in definitions().items():
        if each.is_built_in and (each.qrels, each.reads) == ("plain", "ranking"):
            for spelled in (f"{name}@3", name):
                try:
                    names += parse_measures(spelled)[:1]
                except evalkit.InputError:
                    continue
    return parse_measures(names)


@pytest.mark.parametrize("levels", [2, 10**9])
def test_no_measure_depends_on_the_order_of_candidates_or_on_the_other_measures(levels):
    scores, labels, mask = arrays(levels=levels)
    mask[1], scores[2] = False, -np.inf
    order = np.random.default_rng(1).permutation(12)
    together = score_batch(scores, labels, plain_measures(), mask).values
    for measure in plain_measures():
        alone = score_batch(scores[:, order], labels[:, order], measure, mask[:, order]).values[measure.label]
        assert alone == pytest.approx(together[measure.label], nan_ok=True), measure


def test_batches_add_up_to_the_whole_in_constant_memory():
    (scores, labels, mask), names = arrays(), ["nDCG@3", "GMAP", "NumRel"]
    mask[5] = False
    cuts = slice(0, 1), slice(1, 1), slice(1, 5), slice(5, 6), slice(6, None)
    total = sum(score_batch(scores[each], labels[each], names, mask[each]) for each in cuts)
    assert total.summary == pytest.approx(score_batch(scores, labels, names, mask).summary)
    assert (total.count, total.summary["NumRel"]) == (59, np.count_nonzero(labels * mask))
    assert len(sent := pickle.dumps(total)) < 500
    assert (BatchScores() + pickle.loads(sent)).summary == total.summary
    with pytest.raises(evalkit.InputError, match="different measures"):
        total + score_batch(scores, labels, "RR")
    with pytest.raises(evalkit.InputError, match="no query"):
        _ = BatchScores().summary


def test_a_query_with_nothing_relevant_counts_unless_it_is_masked():
    scores, labels = np.array([[2, 1], [2, 1]]), np.array([[0, 1], [0, 0]])
    assert score_batch(scores, labels, "RR").summary == {"RR": 0.25}
    assert score_batch(scores, np.ma.masked_array(labels, [[0, 0], [1, 1]]), "RR").summary == {"RR": 0.5}
    assert score_batch(scores, labels, "RR", labels.any(axis=1, keepdims=True)).summary == {"RR": 0.5}
    with pytest.warns(evalkit.InputWarning, match="highest label is 0.5"):
        assert score_batch(scores + 0.5, labels / 2, "RR").summary == {"RR": 0}


@pytest.mark.parametrize(
    ("scores", "labels", "mask", "message"),
    [
        ([[1, 2], [3, np.nan]], [[0, 1], [0, 1]], None, r"scores\[1, 1\] is nan"),
        ([1, 2], [1, np.nan], None, r"labels\[0, 1\] is nan"),
        ([1, 2], [1, np.inf], None, r"labels\[0, 1\] is inf"),
        ([1, 2], [1, -100], None, "mask=labels >= 0"),
        ([1, 2], [1, 0], [0, -np.inf], r"mask\[0, 1\] is -inf"),
        ([0, 1], [0.2, 0.7], None, "swapped"),
        ([[1, 2]], [1], None, "shape"),
        ([[[1, 2]]], [[[1, 0]]], None, "queries x candidates"),
        ([[1], [2]], [[1], [0]], None, "one candidate"),
        ([[1, 2], [1]], [[1, 0], [1]], None, "pad the queries"),
        (["1", "2"], [1, 0], None, "real numbers"),
    ],
)
def test_bad_arrays_are_refused(scores, labels, mask, message):
    with pytest.raises(evalkit.InputError, match=message):
        score_batch(scores, labels, "RR", mask)


@pytest.mark.parametrize("name", ["alpha_nDCG@5", "Latency"])
def test_a_measure_that_needs_more_is_refused(name):
    with pytest.raises(evalkit.InputError, match=name):
        score_batch([1, 2], [0, 1], name)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_that_need_gradients(kind):
    torch = pytest.importorskip("torch")  # Too large for CI.
    scores = torch.tensor([[0.5, 2], [1, 1], [9, 0]], dtype=getattr(torch, kind), requires_grad=True).T
    labels, mask = torch.tensor([[1, 0, 0], [1, 0, 0]]), torch.tensor([[1, 1, 0], [1, 1, 1]])
    assert score_batch(scores, labels, "RR", mask).values["RR"].tolist() == [0.5, 1]
