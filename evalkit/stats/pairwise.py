"""Test pairs of systems on a query-by-system matrix."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, counted
from evalkit.core.options import hint
from evalkit.stats.corrections import adjust
from evalkit.stats.intervals import Interval, t_interval
from evalkit.stats.maxt import max_t
from evalkit.stats.means import Averager, shares_of
from evalkit.stats.pairs import Pairs
from evalkit.stats.prediction_powered import Predictions
from evalkit.stats.procedure import Procedure
from evalkit.stats.resampling import check_resamples

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from evalkit.stats.estimates import Estimates

# Squares of larger values overflow.
_LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class PairedTests:
    """One entry per pair in each array, except `means`, which has one per system.

    `baseline` and `run` are column numbers. `effect_size` is the mean difference over the standard deviation of the
    differences, NaN where they are all the same and not 0. `n_resamples` is None where nothing was drawn at random.
    `direction` is 1 where the test leans to the run and -1 to the baseline: a rank or sign test can oppose the mean.
    """

    procedure: Procedure
    queries: int
    means: Floats
    baseline: Ints
    run: Ints
    difference: Floats
    direction: Floats
    low: Floats
    high: Floats
    standard_error: Floats
    standard_deviation: Floats
    df: float
    effect_size: Floats
    wins: Ints
    ties: Ints
    losses: Ints
    p: Floats
    p_adjusted: Floats
    n_resamples: int | None
    notices: list[str]

    @property
    def significant(self) -> Bools:
        return self.p_adjusted <= self.procedure.alpha

    @property
    def description(self) -> str:
        return self.procedure.describe(len(self.p))

    def square(self, values: Floats, diagonal: float = 1.0) -> Floats:
        """Per-pair `values`, such as `p_adjusted`, as a symmetric system-by-system matrix. NaN for an untested pair."""
        matrix = np.full((len(self.means),) * 2, np.nan)
        matrix[self.baseline, self.run] = matrix[self.run, self.baseline] = values
        np.fill_diagonal(matrix, diagonal)
        return matrix


def all_pairs(systems: int) -> Ints:
    """(0, 1), (0, 2), ..., (1, 2), ..."""
    return np.column_stack(np.triu_indices(systems, 1))


def against(baseline: int, systems: int) -> Ints:
    """Each other system paired with one baseline."""
    return np.column_stack([np.full(systems - 1, baseline), np.delete(np.arange(systems), baseline)])


def paired_tests(
    values: "ArrayLike",
    pairs: "ArrayLike | None" = None,
    *,
    weights: "ArrayLike | None" = None,
    predictions: Predictions | None = None,
    estimates: "Estimates | None" = None,
    **options: Any,
) -> PairedTests:
    """Test differences between the columns of a query-by-system matrix, as one family.

    Args:
        values: One row per query and one column per system.
        pairs: (baseline, run) column numbers, such as `all_pairs(n)`. By default each column against the first.
        weights: One per query. A query of weight 0 is left out.
        predictions: A model's values, where `values` are people's on a random few queries. For the t-test.
        estimates: Where `values` are estimated from a sample of judgments, their errors. For the t-test.
        **options: The fields of `Procedure`: `test`, `correction`, `alternative`, `margin` and so on.
    """
    procedure = Procedure(**options)
    sample = _sample(_matrix(values), pairs, weights, procedure)
    if predictions is not None:
        procedure.check_design(weighted=weights is not None, prediction_powered=True)
        sample.use_predictions(predictions)
    expected, method = sample.mean.copy(), procedure.method
    if estimates is not None:
        procedure.check_design(weighted=weights is not None, estimated=True)
        sample.use_estimates(estimates)
    p = np.max([method.p_values(sample, side, shift) for side, shift in procedure.nulls], axis=0)
    low, high = _interval(sample, procedure)
    if estimates is not None:
        # The result shows the model's differences, so nothing is claimed that those contradict.
        p[np.any([(sample.mean - shift) * (expected - shift) < 0 for _, shift in procedure.nulls], axis=0)] = 1.0
        sample.mean, low, high = expected, np.minimum(low, expected), np.maximum(high, expected)
    spread = sample.standard_deviation
    drawn = _is_drawn(sample, procedure)
    return PairedTests(
        procedure=procedure,
        queries=sample.queries,
        means=sample.averager.mean(sample.scores),
        baseline=sample.baseline,
        run=sample.run,
        difference=sample.mean,
        direction=_direction(sample, procedure),
        low=low,
        high=high,
        standard_error=sample.standard_error,
        standard_deviation=spread,
        df=sample.df,
        effect_size=np.divide(sample.mean, spread, out=np.where(sample.mean == 0, 0.0, np.nan), where=spread > 0),
        wins=sample.wins,
        ties=sample.queries - sample.wins - sample.losses,
        losses=sample.losses,
        p=p,
        p_adjusted=_adjusted(p, sample, procedure),
        n_resamples=sample.n_resamples if drawn else None,
        notices=_notices(sample, procedure, drawn),
    )


def _matrix(values: "ArrayLike") -> Floats:
    try:
        matrix = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores are a matrix of numbers, with one value per query and system: {error}") from None
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise InputError(f"scores need a row per query and a column for each of at least 2 systems; got {matrix.shape}")
    usable = np.abs(matrix) < _LARGEST_VALUE
    if not usable.all():
        row, column = np.argwhere(~usable)[0]
        raise InputError(f"the score in row {row + 1}, column {column + 1} is {matrix[row, column]}")
    return matrix


def _sample(matrix: Floats, pairs: "ArrayLike | None", weights: "ArrayLike | None", procedure: Procedure) -> Pairs:
    systems = matrix.shape[1]
    indices = against(0, systems) if pairs is None else np.asarray(pairs)
    is_table = indices.ndim == 2 and indices.shape[1] == 2 and indices.dtype.kind in "iu" and len(indices)
    if not is_table or indices.min() < 0 or indices.max() >= systems:
        raise InputError(f"pairs are (baseline, run) column numbers from 0 to {systems - 1}")
    if weights is not None:
        procedure.check_design(weighted=True)
        shares = shares_of(weights, len(matrix))
        matrix, weights = matrix[shares > 0], shares[shares > 0]
    if len(matrix) < 2:
        raise InputError(f"a paired test needs at least 2 queries; got {len(matrix)}")
    n_resamples = procedure.resamples_for(len(indices))
    if procedure.method.resamples or procedure.correction == "maxt":
        check_resamples(n_resamples, systems)
    return Pairs(
        np.ascontiguousarray(matrix.T),
        indices,
        Averager(len(matrix), weights),
        tie_threshold=procedure.tie_threshold,
        has_margin=bool(procedure.margin),
        n_resamples=n_resamples,
        seed=procedure.seed,
    )


def _interval(sample: Pairs, procedure: Procedure) -> Interval:
    def one(side: str) -> Interval:
        if procedure.method.interval:
            return procedure.method.interval(sample, procedure.confidence_level, side)
        return t_interval(sample.mean, sample.standard_error, sample.df, procedure.confidence_level, side)

    lows, highs = zip(*(one(side) for side, _ in procedure.nulls), strict=True)
    return np.max(lows, axis=0), np.min(highs, axis=0)


def _direction(sample: Pairs, procedure: Procedure) -> Floats:
    if procedure.alternative in ("greater", "less"):
        return np.full(len(sample), 1.0 if procedure.alternative == "greater" else -1.0)
    return np.sign(procedure.method.lean(sample))


def _adjusted(p: Floats, sample: Pairs, procedure: Procedure) -> Floats:
    method = procedure.method
    if method.simultaneous or len(p) == 1:
        return p
    if procedure.correction == "maxt" and method.draws:
        return np.maximum(p, max_t(sample, method.draws(sample), *procedure.nulls[0]))
    return adjust(p, procedure.correction)


def _is_drawn(sample: Pairs, procedure: Procedure) -> bool:
    method = procedure.method
    if not (method.resamples or (procedure.correction == "maxt" and len(sample) > 1)):
        return False
    return method.draws is None or not method.draws(sample).exact


def _notices(sample: Pairs, procedure: Procedure, drawn: bool) -> list[str]:
    method = procedure.method
    notices = list(filter(None, [method.caution(sample)]))
    if method.discrete and 0.5 ** (sample.queries - (procedure.alternative == "two-sided")) > procedure.alpha:
        notices.append(f"with only {sample.queries} queries, no p of the {method.title} can reach {procedure.alpha:g}")
    return notices + (_resolution_notices(sample, procedure) if drawn else [])


def _resolution_notices(sample: Pairs, procedure: Procedure) -> list[str]:
    multiplies = procedure.correction in ("holm", "bonferroni") and not procedure.method.simultaneous
    other = f" or {hint('correction', 'maxt')}" if multiplies and len(sample) > 1 else ""
    return [
        text + other
        for text in too_few_resamples(sample.n_resamples, len(sample) if multiplies else 1, procedure.alpha)
    ]


def too_few_resamples(n_resamples: int, factor: int, alpha: float) -> list[str]:
    """A notice, if the correction multiplies the least possible p by a `factor` that takes it past alpha."""
    if n_resamples + 1 >= factor / alpha:
        return []
    more = hint("n_resamples", int(5 * (factor / alpha)))
    return [f"with {counted(n_resamples, 'resample')}, no adjusted p can reach {alpha:g}; use {more}"]
