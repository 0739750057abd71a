"""Estimate from a sample sheet what full judging of its pool would give."""

from collections.abc import Iterator
from typing import Any
from zlib import crc32

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, joined, samples, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.model_marks import distinct_marks
from evalkit.core.notices import Shareable
from evalkit.core.options import HINTS_ARE_FLAGS, hint, refuse_unused
from evalkit.core.origin import Origin
from evalkit.core.qrels import Qrels
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.sample_sheet import SampleSheet
from evalkit.inputs.sheet_slips import SHEET_COLUMNS
from evalkit.inputs.table import InputTable
from evalkit.measures import JudgedRanking, Judgments, Measure, MeasureNames, parse_measure
from evalkit.measures.families.dcg import log_divisor
from evalkit.measures.ranking import Placements
from evalkit.scoring.estimated_scores import EstimatedScores
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.query_set import Judged
from evalkit.scoring.sample_completions import Completions, Estimator, clues_of

# With fewer labels, or fewer that gain anything, intervals miss too often.
FEWEST_LABELS, FEWEST_RELEVANT = 50, 10
MOST_LEVELS = 11
# Each adds up a weight for the rank times a gain for the grade. nDCG divides DCG by its ideal.
_ADDITIVE = ("P", "DCG", "nDCG", "RBP", "GradedRBP")
_TOLD_BEND = 0.02
_TOO_LOW = (
    "may be too low, since the sample leaves open which queries have any relevant document. Its intervals allow "
    "for that; DCG, P and RBP need no ideal ranking, and are estimated more closely"
)


class SampleEvaluator(Evaluator):
    """Its `qrels` are the whole pool, whose grades count only where they are labels."""

    sample: dict[str, Any]

    def __init__(self, table: InputTable, measures: MeasureNames | None, model_qrels: Any, **options: Any) -> None:
        refuse_unused(options, ["qrels_columns", "match"], "does not apply to a sample, whose columns are its own")
        self.sheet = sheet = SampleSheet(table, Reading.split(options)[0].grade_words())
        notices, pool = sheet.notices(), sheet.design.pool
        model_grades = None if model_qrels is None else grades_by_model(model_qrels, pool, options, notices)
        self.levels, completions = completions_of(sheet, model_grades)
        grades = np.zeros(len(pool))
        grades[sheet.rows] = self.levels[np.maximum(completions.levels, 0)]
        judged = pool.replace(values=grades, origin=Origin("sample", SHEET_COLUMNS))
        measures = list(measures) if isinstance(measures, Iterator) else measures
        depth = sheet.design.depth
        super().__init__(judged, measures or [f"nDCG@{depth}", f"P@{depth}"], **options | {"grades": None})
        if self.settings.judged_only or self.settings.ties not in ("id", "file"):
            option = hint("judged_only", True) if self.settings.judged_only else hint("ties", self.settings.ties)
            raise InputError(f"{option} needs the grade of every document, and {sheet.name} is a sample")
        self.notices += notices
        # Estimates can be paired only if they come from the same rows and the same model.
        clues = np.zeros(0) if model_grades is None else np.nan_to_num(model_grades, nan=-1)
        self.qrels_fingerprint = f"sample:{crc32(np.append(sheet.rows, clues).tobytes())}:{self.qrels_fingerprint}"
        self._estimators = {each.label: self._estimator(each, completions) for each in self.measures}
        labels = int(np.count_nonzero(completions.levels >= 0))
        self.sample = {"labels": labels, "pool": len(pool), "depth": depth, "model_labels": model_grades is not None}

    def measure(self, judged: Judged) -> EstimatedScores:
        ranking, plain = judged.ranking, super().measure(judged)
        pairs = segments.select(self.qrels.offsets, judged.queries)[0][ranking.judgment]
        estimates, discounts = {}, dict[str, Any]()
        for measure in self.measures:
            label, weights = measure.label, self._weights(measure, ranking.rank)
            plain.notices += self._reach(measure, judged)
            kept = weights > 0
            estimates[label] = self._estimators[label].estimate(pairs[kept], weights[kept], judged.queries)
            plain.notices += [Shareable(f"{label} {_TOO_LOW}")] * bool(estimates[label].bend > _TOLD_BEND)
            discounts[label] = np.bincount(pairs[kept], 1 / log_divisor(ranking.rank[kept]), len(self.qrels))
        scores = EstimatedScores(plain, estimates, self.sample)
        scores.chances, scores.discounts = self.sheet.chances, discounts
        return scores

    def _tie_notices(self, ranking: JudgedRanking) -> list[str]:
        return []

    def _estimator(self, measure: Measure, completions: Completions) -> Estimator:
        name, parameters = measure.definition.name, measure.parameters
        is_plain = not measure.judged_only and parameters.get("dcg") != "letor" and measure.rises_over(self.levels)
        is_additive = name in _ADDITIVE and is_plain and (name != "P" or parameters.get("k"))
        if not is_additive or (gains := _alone(measure, np.ones(len(self.levels), int), self.levels))[0]:
            raise InputError(
                f"measure {measure.label}: {self.sheet.name} is a sample, from which only P@k, "
                f"{joined(_ADDITIVE[1:])} can be estimated, with gains that rise from 0"
            )
        known = completions.levels[completions.levels >= 0]
        if (count := np.count_nonzero(gains[known])) < (1 if len(known) == len(self.qrels) else FEWEST_RELEVANT):
            raise InputError(
                f"measure {measure.label}: {self.sheet.name} has {counted(int(count), 'grade')} high enough to count, "
                f"and an estimate needs {FEWEST_RELEVANT} or more; judge more rows"
            )
        if name != "nDCG":
            return Estimator(completions, gains, None)
        ranks = np.arange(min(parameters.get("k") or len(self.qrels), self.qrels.sizes.max())) + 1
        return Estimator(completions, gains, np.append(0, self._weights(measure, ranks).cumsum()))

    def _weights(self, measure: Measure, ranks: Ints) -> Floats:
        values = _alone(measure, np.append(1, ranks), np.full(len(ranks) + 1, self.levels[-1]))
        weights: Floats = values[1:] / values[0]
        return weights

    def _reach(self, measure: Measure, judged: Judged) -> list[str]:
        """Refuse a run that has a document outside the pool, down to the cutoff or else the pool's depth."""
        ranking, cutoff = judged.ranking, measure.parameters.get("k")
        depth = cutoff or self.sheet.design.depth
        outside = ranking.length(depth) - ranking.hits(-np.inf).count(depth)
        if outside.any():
            queries = self.qrels.queries.take(judged.queries[outside.nonzero()[0][:4]])
            more = [hint("method", "sample"), hint("extend", self.sheet.name), hint("depth", depth), hint("budget")]
            way = f"{' '.join(more)} N" if HINTS_ARE_FLAGS.get() else f"{', '.join(more)}N"
            raise InputError(
                f"the run's top {depth:,} reaches outside the pool of {self.sheet.name} with "
                f"{counted(int(outside.sum()), 'document')}, for the queries {samples(queries)}, so {measure.label} "
                f"cannot be estimated; to extend the sample, read it as here and pool this run with {way}"
            )
        is_cut = not cutoff and len(ranking.rank) < ranking.retrieved.sum()
        return [Shareable(f"{shown(measure.label)}: documents outside the pool count as not relevant")] * bool(is_cut)


def completions_of(sheet: SampleSheet, model_grades: Floats | None) -> tuple[Floats, Completions]:
    """The grades that occur, and the draws. A negative grade gains as little as 0."""
    is_known, grades = ~np.isnan(sheet.grades), np.maximum(sheet.grades, 0)
    if (count := int(is_known.sum())) < min(FEWEST_LABELS, len(sheet.design.pool)):
        raise InputError(f"{sheet.name}: has {counted(count, 'grade')}, and an estimate needs {FEWEST_LABELS} or more")
    if not sheet.chances.all():
        raise InputError(f"{sheet.name}: the rows of its last round have no grade yet; fill them in, from the top")
    levels = np.union1d(grades[is_known], [0])
    if len(levels) < 2:
        raise InputError(f"{sheet.name}: no grade is positive, so nothing is relevant")
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{sheet.name}: has {len(levels):,} different grades, and a sample may have {MOST_LEVELS}")
    numbers = np.where(is_known, levels.searchsorted(grades), -1)
    return levels, Completions(clues_of(sheet.design, model_grades), sheet.rows, numbers, sheet.chances, len(levels))


def grades_by_model(source: Any, pool: Qrels, options: dict[str, Any], notices: list[str]) -> Floats:
    """For each pair of the pool, or NaN."""
    is_file = not isinstance(source, Qrels)
    model = load_qrels(source, encoding=options.get("encoding") if is_file else None).of_documents()
    queries = IdIndex(model.queries).find(pool.queries)
    pairs, rows = IdIndex(model.docs, model.offsets).match(pool.docs, queries, pool.sizes)
    if not len(pairs):
        ids = f"it has ids like {samples(model.docs)} and the pool like {samples(pool.docs)}"
        raise InputError(f"{model.name}: the model labelled no document of the pool; {ids}")
    if len(pairs) < len(pool):
        notices.append(Shareable(f"the model labelled {len(pairs):,} of the pool's {len(pool):,} documents"))
    if marks := distinct_marks(model.judged_by):
        models = samples(mark.title for mark in marks)
        notices.append(Shareable(f"{model.name} is model-labelled by {models}; only people's grades count as true"))
    grades = np.full(len(pool), np.nan)
    grades[pairs] = model.grades[rows]
    return grades


def _alone(measure: Measure, ranks: Ints, grades: Floats) -> Floats:
    """What a lone document of each grade adds at its rank, as the measure itself says."""
    if measure.definition.name == "nDCG":
        measure = Measure(parse_measure("DCG").definition, measure.parameters)
    each = np.arange(len(ranks))
    placements = Placements(each, ranks, each, np.full(len(ranks), np.nan), ranks, np.ones_like(ranks))
    return measure(JudgedRanking(Judgments(np.arange(len(ranks) + 1), grades), ranks, placements))
