"""Predict the grades of a pool's documents from those of a few.

A document climbs from each level of grade to the next with a probit chance. That chance depends on the query, on which
runs rank the document and how high, and on a model's grade, through weights that all queries share and weights of each
query's own. Expectation propagation fits them, and the data choose how far each kind of weight is shrunk.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_ndtr, ndtr

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints

# Runs that retrieve alike are described together, by this many directions.
_SHARED_DIRECTIONS, _OWN_DIRECTIONS = 32, 4
_MOST_MODEL_GRADES = 8
_BLOCK_ROWS = 4096
_ROUNDS, _STEP = 10, 0.8
# A first guess of a variance counts as this many weights.
_TRUST = 3


class Clues(NamedTuple):
    """`attention` is a sparse document-by-run matrix of discounts. `model_grades` are NaN where the model gave none."""

    offsets: Ints
    attention: Any
    model_grades: Floats | None


class _Term(NamedTuple):
    columns: Floats
    spread: float
    is_by_level: bool = False


class _Terms:
    """Columns with a weight each, or one for each level."""

    def __init__(self, terms: Sequence[_Term], steps: int) -> None:
        self.columns = np.hstack([term.columns for term in terms])
        owners = np.repeat(range(len(terms)), [term.columns.shape[1] for term in terms])
        uses = [np.eye(steps) if terms[owner].is_by_level else np.ones((1, steps)) for owner in owners]
        self.column = np.repeat(range(len(owners)), list(map(len, uses)))
        self.uses, self.term = np.vstack(uses), owners[self.column]
        self._first_guess = self._variances = np.array([term.spread for term in terms]) ** 2

    @property
    def precision(self) -> Floats:
        precision: Floats = 1 / self._variances[self.term]
        return precision

    def rows(self, documents: Ints, steps: Ints) -> Floats:
        rows: Floats = self.columns[documents][:, self.column] * self.uses.T[steps]
        return rows

    def by_column(self, weights: Floats) -> Floats:
        """Draws of the weights, as column by step by draw."""
        spread = np.eye(self.columns.shape[1])[self.column][:, :, None] * self.uses[:, None]
        by_column: Floats = spread.reshape(len(spread), -1).T @ weights
        return by_column

    def learn(self, means: Floats, variances: Floats) -> None:
        """MacKay's update, from a row of weights for each query or one for all."""
        squares = np.bincount(self.term, (means**2).sum(axis=0))
        settled = np.bincount(self.term, (1 - variances * self.precision).sum(axis=0))
        self._variances = (squares + _TRUST * self._first_guess) / (settled + _TRUST)


class _Posterior(NamedTuple):
    """Given the shared weights w, a query's own have the mean `own - pull @ w`."""

    shared: Floats
    shared_covariance: Floats
    own: Floats
    own_covariance: Floats
    pull: Floats


class GradeModel:
    """Fitted to the `levels`, counted from 0, of the `labelled` documents."""

    def __init__(self, clues: Clues, labelled: Ints, levels: Ints, level_count: int) -> None:
        self._steps, self._query_count = level_count - 1, len(clues.offsets) - 1
        query = segments.segment_of(clues.offsets)
        self._shared, self._own = (_Terms(terms, self._steps) for terms in _terms(clues))
        self._own_columns = self._by_query(self._own.columns.astype(np.float32), query)
        # An observation for each step that a document tried.
        self._label, step = (levels[:, None] >= np.arange(self._steps)).nonzero()
        documents, sign = labelled[self._label], np.where(levels[self._label] > step, 1.0, -1.0)
        self._shared_rows, self._own_rows = self._shared.rows(documents, step), self._own.rows(documents, step)
        self._blocks = self._by_query(self._own_rows, query[documents])
        self._precision, self._shift = np.full(len(sign), 0.4), 0.7 * sign
        for number in range(_ROUNDS):
            self._refine(sign, learns=number > 0)

    def chances(self, kept: Bools, count: int, random: np.random.Generator) -> Array:
        """Draws of each document's chance to pass each step, as document by step by draw, from the `kept` labels."""

        def noise(covariance: Floats) -> Floats:
            half = np.linalg.cholesky(covariance) @ random.standard_normal((*covariance.shape[:-1], count // 2))
            return np.concatenate([half, -half], axis=-1)

        fit = self._posterior(kept[self._label])
        shared = fit.shared[:, None] + noise(fit.shared_covariance)
        own = fit.own[..., None] - fit.pull @ shared + noise(fit.own_covariance)
        width = self._steps * count
        latent = self._own_columns @ self._own.by_column(own).reshape(-1, width).astype(np.float32)
        latent += self._shared.columns @ self._shared.by_column(shared).reshape(-1, width)
        chances: Array = ndtr(latent).reshape(-1, self._steps, count)
        for step in range(1, self._steps):
            chances[:, step] *= chances[:, step - 1]
        return chances

    def _by_query(self, rows: Array, query: Ints) -> Any:
        """Each row in its query's block of columns."""
        width = rows.shape[1]
        places = (query[:, None] * width + np.arange(width)).ravel()
        starts = np.arange(len(rows) + 1) * width
        return sparse.csr_array((rows.ravel(), places, starts), (len(rows), self._query_count * width))

    def _posterior(self, counts: Bools | bool = True) -> _Posterior:
        precision, shift = self._precision * counts, self._shift * counts
        shared, width = self._shared_rows, self._own_rows.shape[1]

        def summed(rows: Floats) -> Floats:
            return np.asarray(self._blocks.T @ rows).reshape(self._query_count, width, -1)

        own_precision = summed(self._own_rows * precision[:, None]) + np.diag(self._own.precision)
        own_covariance = np.linalg.inv(own_precision).astype(np.float64, copy=False)
        pull = own_covariance @ summed(shared * precision[:, None])
        rest = shared - self._blocks @ pull.reshape(-1, shared.shape[1])
        covariance = np.linalg.inv((shared.T * precision) @ rest + np.diag(self._shared.precision))
        own = (own_covariance @ summed(shift[:, None]))[..., 0]
        return _Posterior(covariance @ (rest.T @ shift), covariance, own, own_covariance, pull)

    def _refine(self, sign: Floats, learns: bool) -> None:
        fit = self._posterior()
        rest = self._shared_rows - self._blocks @ fit.pull.reshape(-1, len(fit.shared))
        mean = rest @ fit.shared + self._blocks @ fit.own.ravel()
        own_part = self._blocks @ fit.own_covariance.reshape(-1, fit.own.shape[1]) * self._own_rows
        variance = own_part.sum(axis=1) + (rest @ fit.shared_covariance * rest).sum(axis=1)
        # What the other observations say of each, and the normal factor that moves this as far as its outcome does.
        left = 1 - self._precision * variance
        mean, variance = (mean - variance * self._shift) / left, variance / left
        scale = np.sqrt(1 + variance)
        z = sign * mean / scale
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        slope, curvature = sign * hazard / scale, hazard * (z + hazard) / scale**2
        precision = curvature / (1 - curvature * variance)
        self._precision += _STEP * (precision - self._precision)
        self._shift += _STEP * (precision * (mean + variance * slope) + slope - self._shift)
        if learns:
            carried = (fit.pull @ fit.shared_covariance * fit.pull).sum(axis=2)
            self._own.learn(fit.own - fit.pull @ fit.shared, fit.own_covariance.diagonal(0, 1, 2) + carried)
            self._shared.learn(fit.shared[None], fit.shared_covariance.diagonal()[None])


def _terms(clues: Clues) -> tuple[list[_Term], list[_Term]]:
    """Those that all queries share, and those of each."""
    attention, sizes = clues.attention, segments.sizes_of(clues.offsets)

    def within_query(columns: Floats) -> Floats:
        return columns - (np.add.reduceat(columns, clues.offsets[:-1]) / sizes[:, None]).repeat(sizes, axis=0)

    ones, popularity = np.ones((attention.shape[0], 1)), _scaled(np.log(attention.sum(axis=1))[:, None])
    company = _directions(attention / np.sqrt((attention**2).sum(axis=1))[:, None])
    shared = [_Term(ones, 2, True), _Term(popularity, 0.4), _Term(popularity, 0.1, True)]
    shared += [_Term(_scaled(_directions(attention)), 0.3), _Term(_scaled(company), 0.3)]
    own = [_Term(ones, 0.6), _Term(ones, 0.6, True), _Term(within_query(popularity), 0.2)]
    own.append(_Term(within_query(_scaled(company[:, :_OWN_DIRECTIONS])), 0.4))
    if clues.model_grades is not None:
        standing = standings(clues.model_grades)
        kinds = np.where(np.isnan(clues.model_grades), -1, np.floor(standing * _MOST_MODEL_GRADES))
        grade = _scaled(standing[:, None])
        shared += [_Term(grade, 1), _Term(_scaled(grade - within_query(grade)), 0.3)]
        shared.append(_Term((kinds[:, None] == np.unique(kinds)) * 1.0, 0.3, True))
        own.append(_Term(within_query(grade), 0.25))
    return shared, own


def standings(grades: Floats) -> Floats:
    """Each grade's place among them all, between 0 and 1, so that a model's scale does not matter. NaN is average."""
    ordered = np.sort(grades[~np.isnan(grades)])
    places = (ordered.searchsorted(grades) + ordered.searchsorted(grades, "right")) / (2 * len(ordered))
    return np.where(np.isnan(grades), 0.5, places)


def _directions(matrix: Any) -> Floats:
    """The leading principal components of a sparse matrix."""
    means = matrix.mean(axis=0)
    # A sparse product is far slower than dense blocks where many runs retrieve the same documents.
    rows = matrix.tocsr()
    blocks = (rows[start : start + _BLOCK_ROWS].toarray() for start in range(0, rows.shape[0], _BLOCK_ROWS))
    products = sum(block.T @ block for block in blocks)
    _, vectors = np.linalg.eigh(products / matrix.shape[0] - np.outer(means, means))
    leading = vectors[:, ::-1][:, :_SHARED_DIRECTIONS]
    # An eigenvector's sign is the library's choice, and would change the draws.
    return np.asarray(matrix @ (leading * np.copysign(1, np.arange(1, len(leading) + 1) @ leading)))


def _scaled(columns: Floats) -> Floats:
    """Centred, and with rows of length 1 on average."""
    centred: Floats = columns - columns.mean(axis=0)
    return centred / max(float(np.sqrt((centred**2).sum(axis=1).mean())), 1e-6)
