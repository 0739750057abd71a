"""How far a ranker's losses on test pairs move when one training query is left out."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Unpack

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, LimitError, counted, require_choice
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.options import hint
from evalkit.core.progress import progress
from evalkit.inputs.letor_files import input_files
from evalkit.inputs.output import PathLike
from evalkit.learning.folds import given_fold, load_joined
from evalkit.learning.linear import weighted_sum
from evalkit.learning.options import UnseededSettings
from evalkit.learning.pair_svm import PairSvm
from evalkit.learning.pairs import Pairs
from evalkit.learning.preparation import aligned, canonical, check_apart
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import make_ranker, parse_model, setting_name
from evalkit.learning.stability.result import Stability
from evalkit.learning.stability.risk import LOSSES, risk_bound, with_pairs
from evalkit.learning.target import centred
from evalkit.learning.threads import one_blas_thread
from evalkit.learning.training import check_ready
from evalkit.measures import Judgments, parse_measure
from evalkit.scoring.order import rank_scores

MAX_TEST_PAIRS = 10**9
_PAPER_SHARES = (200, 500, 500)
_TOLERANCE = 1e-12
_MEASURES = {f"NDCG@{k}": f"nDCG(dcg='exp-log2')@{k}" for k in range(1, 6)} | {f"P@{k}": f"P@{k}" for k in range(1, 6)}


def stability(
    models: str | Ranker | Sequence[str | Ranker] = ("ranksvm", "irsvm"),
    *,
    train: Any = None,
    valid: Any = None,
    test_set: Any = None,
    dataset: Any = None,
    protocol: Literal["paper"] | None = None,
    trials: int = 30,
    delta: float = 0.05,
    seed: int = 0,
    plot: PathLike | None = None,
    force: bool = False,
    **settings: Unpack[UnseededSettings],
) -> Stability:
    """Retrain with one query left out, `trials` times, and find each time the largest change in a test pair's hinge.

    Args:
        models: any rankers. The two SVMs also get a certified noise floor and a bound on the risk.
        train, valid, test_set: LETOR files, `FeatureRows` or tuples (features, grades, queries). `valid` is optional.
        dataset: instead, all the rows, or a list of files, to be split 3:1:1 by query.
        protocol: "paper" makes the grades binary, and splits `dataset` 200:500:500.
        delta: the bound holds with probability 1 - delta.
        plot: an .svg, .png or .pdf file to draw the changes in.
        **settings: for the models that have them, such as `lambda_`. The SVMs do not scale features unless told to.
            Scaling and settings come from the whole training set, and stay fixed while queries are left out.
    """
    require_choice("protocol", protocol or "paper", ["paper"])
    if not 0 < delta < 1 or trials < 1:
        raise InputError("delta is between 0 and 1, and trials is 1 or more")
    rankers = _rankers([models] if isinstance(models, str | Ranker) else models, {**settings, "seed": seed})
    inputs = input_files(train, valid, test_set, dataset)
    if plot is not None:
        from evalkit.report.plots import check_plot

        check_plot(plot, force=force, inputs=inputs)
    notices: list[str] = []
    train, valid, test = _parts(train, valid, test_set, dataset, protocol, seed, notices)
    count = len(train.queries)
    if count < 2:
        raise InputError(f"{train.name}: leaving a query out needs two or more that have documents of different grades")
    if count < trials:
        notices.append(f"there are only {count} training queries to leave out")
    left_out = train.queries.take(np.random.default_rng(seed).permutation(train.queries.order())[:trials]).tolist()

    counts, test_pairs = Pairs(train.offsets, train.grades).counts, Pairs(test.offsets, test.grades)
    if test_pairs.counts.sum() > MAX_TEST_PAIRS:
        raise LimitError(f"{test.name}: more than the limit of {MAX_TEST_PAIRS:,} test pairs")
    results = {name: _study(each, train, valid, test, test_pairs, left_out, delta) for name, each in rankers.items()}
    notices += [notice for each in rankers.values() for notice in each.notices]
    about = {"train": count, "valid": 0 if valid is None else len(valid.queries), "test": len(test.queries)}
    pairs = {"mean": float(counts.mean()), "deviation": float(counts.std()), "test": int(test_pairs.counts.sum())}
    result = Stability(results, left_out, about, pairs, delta, list(dict.fromkeys(notices)))
    if plot is not None:
        result.plot(plot, force=force, inputs=inputs)
    return result


def largest_change(pairs: Pairs, before: Floats, after: Floats) -> float:
    """Of the hinge loss of any pair, between two sets of scores."""
    largest = 0.0
    for upper, lower in pairs.chunks():
        old, new = (np.minimum(scores[upper] - scores[lower], 1) for scores in (before, after))
        largest = max(largest, float(np.abs(old - new).max()))
    return largest


def _rankers(models: Sequence[str | Ranker], settings: dict[str, Any]) -> dict[str, Ranker]:
    rankers, settings = {}, {setting_name(name): value for name, value in settings.items()}
    for model in models:
        own = {name: value for name, value in settings.items() if name in make_ranker(model).settings}
        defaults: dict[str, Any] = (
            {"scale": "none", "tolerance": _TOLERANCE} if issubclass(parse_model(model)[0], PairSvm) else {}
        )
        rankers[str(model)] = make_ranker(model, **defaults | own)
        check_ready(rankers[str(model)], None, False, [])
    if unused := settings.keys() - {name for each in rankers.values() for name in each.settings}:
        raise InputError(f"none of these models has the setting {min(unused)}")
    return rankers


def _parts(
    train: Any, valid: Any, test: Any, dataset: Any, protocol: str | None, seed: int, notices: list[str]
) -> tuple[FeatureRows, FeatureRows | None, FeatureRows]:
    def usable(source: Any) -> FeatureRows | None:
        if source is None:
            return None
        rows = load_joined(source)
        kept = with_pairs(rows.replace(values=(rows.grades > 0).astype(np.float64)) if protocol else rows)
        if dropped := len(rows.queries) - len(kept.queries):
            notices.append(f"{rows.name}: left out {counted(dropped, 'query', 'queries')} with no pair")
        return kept

    shares = _PAPER_SHARES if protocol else (3, 1, 1)
    train, valid, test = given_fold(usable(train), usable(valid), usable(test), usable(dataset), seed, shares)
    if test is None:
        raise InputError(f"give test queries with {hint('test_set')}, or files to split with {hint('dataset')}")
    notices += check_apart(train, test) + ([] if valid is None else check_apart(valid, test))
    return train, valid, canonical(aligned(test, train.names, train.sparse, notices))


def _study(
    ranker: Ranker,
    train: FeatureRows,
    valid: FeatureRows | None,
    test: FeatureRows,
    test_pairs: Pairs,
    left_out: list[str],
    delta: float,
) -> dict[str, Any]:
    train, valid = ranker.prepare(train, valid)
    test = test.replace(features=ranker.scaling.apply(test.features, test.offsets))
    state = ranker.fit_prepared(train, valid).fitted_state()
    scores = {"train": ranker.score(state, train.features), "test": ranker.score(state, test.features)}
    risk = {
        loss: {"train": float(of(train, scores["train"]).mean()), "test": float(of(test, scores["test"]).mean())}
        for loss, of in LOSSES.items()
    }
    places = {query: place for place, query in enumerate(train.queries)}
    queries = np.array([places[query] for query in left_out])
    result: dict[str, Any] = {"settings": ranker.settled().settings, "kappa": None, "bound": None}
    if isinstance(ranker, PairSvm):
        retrained = _retrained_svm(ranker, train, test, queries)
        counts = Pairs(train.offsets, train.grades).counts
        kappa = max(float(np.linalg.norm(rows.features, axis=1).max()) for rows in (train, test))
        lambda_, factor = result["settings"]["lambda"], ranker.stability_factor(counts, delta)
        bound = risk_bound(risk["pairwise"]["train"], kappa, lambda_, len(counts), delta, factor)
        result |= {"kappa": kappa, "bound": None if ranker.grade_weights else bound}
    else:
        retrained = _retrained(ranker, train, test, test_pairs, queries)
    with one_blas_thread():
        trials = [
            (largest_change(test_pairs, scores["test"], after), floor)
            for after, floor in progress(retrained, ranker.name, len(queries))
        ]
    changes, floors = map(list, zip(*trials, strict=True))
    ranking = rank_scores(Judgments(test.offsets, test.grades), scores["test"])
    return result | {
        "changes": changes,
        "mean_change": float(np.mean(changes)),
        "max_change": max(changes),
        "noise_floor": max(floors),
        "certified": isinstance(ranker, PairSvm),
        "risk": risk,
        "measures": {label: float(parse_measure(name)(ranking).mean()) for label, name in _MEASURES.items()},
    }


def _retrained_svm(
    svm: PairSvm, train: FeatureRows, test: FeatureRows, queries: Ints
) -> Iterator[tuple[Floats, float]]:
    """Test scores without each query, and the most that the two solutions' gaps can add to a pair's change."""
    problem, lambda_ = svm.problem(train), svm.details["chosen"]["lambda"]
    # No two documents of a query are further apart than twice the furthest one's distance from their mean.
    squares = sum((centred(column, test.offsets) ** 2 for column in test.features.T), np.zeros(len(test)))
    reach = 2 * math.sqrt(squares.max())
    for query in queries:
        is_kept = np.arange(len(train.queries)) != query
        weights = svm.pair_weights(problem.pair_counts * is_kept) * is_kept
        solution = problem.solve(weights, lambda_, svm.tolerance, svm.fitted_state()["weights"])
        distance = math.sqrt(svm.details["gap"] / lambda_) + math.sqrt(solution.gap / lambda_)
        yield weighted_sum(test.features, solution.weights), reach * distance


def _retrained(
    ranker: Ranker, train: FeatureRows, test: FeatureRows, test_pairs: Pairs, queries: Ints
) -> Iterator[tuple[Floats, float]]:
    """Test scores without each query, and the change that another seed alone makes."""

    def scores(rows: FeatureRows, seed: int) -> Floats:
        again = ranker.settled().with_settings(seed=seed)
        again.names = ranker.names
        return again.score(again.fit_prepared(rows, None).fitted_state(), test.features)

    floor = largest_change(
        test_pairs, ranker.score(ranker.fitted_state(), test.features), scores(train, ranker.seed + 1)
    )
    for query in queries:
        yield scores(train.select(np.delete(np.arange(len(train.queries)), query)), ranker.seed), floor
