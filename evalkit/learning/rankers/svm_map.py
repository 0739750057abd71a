"""Yue, Finley, Radlinski and Joachims, A support vector method for optimizing average precision, 2007."""

from collections.abc import Iterator

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.gradient import GradientRanker, Loss, listed_pairs
from evalkit.learning.ranker import State


class SvmMap(GradientRanker):
    """A structural SVM whose hinge bounds 1 - AP, by subgradients at the most violating ranking.

    The subgradients take the place of the paper's cutting planes. Of the measure it reads only `rel`, the lowest
    relevant grade.
    """

    name = "svm-map"

    def steps(self, train: FeatureRows, held_out: Array) -> Iterator[tuple[State, Floats]]:
        rel = self.target.threshold or 1
        self.require(train.grades.min() < rel <= train.grades.max(), f"all grades are on one side of rel={rel:g}")
        return super().steps(train, held_out)

    def loss(self, rows: FeatureRows) -> Loss:
        is_relevant = rows.grades >= (self.target.threshold or 1)
        pairs = listed_pairs(self.name, rows.replace(values=is_relevant.astype(np.float64)))
        good, bad = pairs.upper, pairs.lower
        # Each irrelevant document has a place to be tried above each relevant one of its query.
        sizes, place = good.sizes[bad.group], segments.positions(bad.offsets) + 1
        parts = [slice(*span) for span in segments.batches(segments.offsets_of(sizes), 1 << 16)] if len(sizes) else []

        def evaluate(scores: Floats) -> tuple[float, Floats]:
            goods, bads = _ranked(scores, good.rows, good.offsets), _ranked(scores, bad.rows, bad.offsets)
            total, gradient = 0.0, np.zeros(len(scores))
            for part in parts:
                count, group, offsets = sizes[part], bad.group[part], segments.offsets_of(sizes[part])
                # The j-th irrelevant document climbs past the relevant ones, from the last (k = count) up.
                k, j = count.repeat(count) - segments.positions(offsets), place[part].repeat(count)
                passed = goods[good.offsets[group].repeat(count) + k - 1]
                slope = (2 / (count * bad.sizes[group])).repeat(count)
                lost = k / ((j + k - 1) * (j + k) * count.repeat(count))
                gains = (lost - slope * (scores[passed] - scores[bads[part]].repeat(count))).cumsum()
                gains -= np.append(0, gains)[offsets[:-1]].repeat(count)
                best = np.maximum(np.maximum.reduceat(gains, offsets[:-1]), 0)
                highest = np.maximum.reduceat(np.where(gains == best.repeat(count), -k, -len(scores)), offsets[:-1])
                lowest_k = np.where(best > 0, -highest, len(scores))
                slope *= k >= lowest_k.repeat(count)
                gradient[bads[part]] += np.add.reduceat(slope, offsets[:-1])
                gradient -= np.bincount(passed, slope, len(scores))
                total += float(best.sum())
            return total, gradient

        return evaluate


def _ranked(scores: Floats, rows: Ints, offsets: Ints) -> Ints:
    order = segments.order_descending(scores[rows], offsets)
    return rows if order is None else rows[order]
