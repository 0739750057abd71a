"""Generated learning-to-rank rows."""

import numpy as np

from evalkit.core.feature_rows import FeatureRows

# About the shares of MSLR-WEB's five grades.
SHARES = (0.52, 0.32, 0.13, 0.02, 0.01)


def generate(sizes, features, *, shares=SHARES, noise=1.0, curved=0.5, seed=0, dtype=np.float64) -> FeatureRows:
    """Queries of these sizes, graded by cuts of a hidden score: linear, plus `curved` products, plus noise.

    Features share a common factor and shift from query to query. The hidden score is the same for every seed.
    """
    sizes, random = np.asarray(sizes), np.random.default_rng([seed, 1])
    weights = np.random.default_rng(features).normal(size=features) / np.sqrt(np.arange(1, features + 1))
    queries = np.arange(len(sizes)).repeat(sizes)
    matrix, hidden = np.empty((len(queries), features), dtype), np.empty(len(queries))
    shifts = random.normal(0, 0.3, (len(sizes), features))
    for start in range(0, len(queries), 10_000):
        rows = slice(start, start + 10_000)
        block = random.normal(size=matrix[rows].shape) + shifts[queries[rows]]
        block += random.normal(0, 0.5, (len(block), 1))
        matrix[rows] = block
        bent = block[:, 0] * block[:, 1] + np.abs(block[:, 2])
        hidden[rows] = block @ weights / np.linalg.norm(weights) + curved * bent + random.normal(0, noise, len(block))
    grades = np.digitize(hidden, np.quantile(hidden, np.cumsum(shares)[:-1]))
    return FeatureRows.from_arrays(matrix, grades, queries + seed * len(sizes))


def explicit_pairs(rows):
    """The difference of the features of every pair, better less worse, and each pair's query."""
    differences, queries = [], []
    for query, (start, stop) in enumerate(zip(rows.offsets, rows.offsets[1:], strict=False)):
        better, worse = np.nonzero(rows.grades[start:stop, None] > rows.grades[start:stop])
        differences.append(rows.features[start + better] - rows.features[start + worse])
        queries.append(np.full(len(better), query))
    return np.concatenate(differences), np.concatenate(queries)
