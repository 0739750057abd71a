"""On a sample of judgments: about how many more labels would settle a comparison, and how to draw them."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from evalkit.comparing.unjudged import argument, pool_words
from evalkit.core.arrays import Floats
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.scoring.estimated_scores import EstimatedScores
from evalkit.stats.estimates import Estimates
from evalkit.stats.power import DEFAULT_POWER
from evalkit.stats.procedure import Procedure
from evalkit.stats.sample_design import further_rounds

Row = dict[str, Any]

_NOISE = 1e-12


def labels_needed(
    row: Row, difference: Estimates, runs: Sequence[EstimatedScores], procedure: Procedure, family: int
) -> Row:
    """The labels that have most of full judging's chance to settle the test, or the order on just these queries.

    0 is for what is settled, or fully judged. The true difference may be anywhere in its interval.
    """
    low, high = row["judging_ci"]
    is_ordered, is_tested = row["verdict"] == "identical" or low > 0 or high < 0, row["verdict"] != "inconclusive"
    needed: Row = {"labels_for_test": 0, "chance_for_test": None, "labels_for_order": 0}
    if is_ordered and is_tested:
        return needed
    discounts = np.array([each.discounts[row["measure"]] for each in runs])
    ranked = discounts.any(axis=0)
    labels, shares = further_rounds(runs[0].chances[ranked], *discounts[:, ranked])
    if labels[-1] < 1:
        return needed
    mean, variance = difference.corrected.mean(), difference.standard_error(with_queries=False)[0] ** 2
    left, may_move = variance * shares, np.sqrt(variance * (1 - shares)) + _NOISE

    def enough(nulls: list[tuple[str, float]], reach: Floats) -> tuple[int, float]:
        chances = np.maximum(sum(_chance(mean - shift, side, reach, may_move) - 1 for side, shift in nulls) + 1, 0)
        first = (chances >= DEFAULT_POWER * chances[-1]).argmax()
        return 10 * max(math.ceil(labels[first] / 10), 1), float(chances[first])

    if not is_ordered:
        needed["labels_for_order"] = enough([("two-sided", 0)], ndtri(1 - procedure.alpha / 2) * np.sqrt(left))[0]
    if not is_tested:
        alpha = procedure.strictest_alpha(family) / (1 + (procedure.alternative == "two-sided"))
        critical = stdtrit(len(difference.values) - 1, 1 - alpha)
        # Full judging adds to the queries' spread what the model now misses of each unlabelled document.
        of_queries = difference.values.var(ddof=1) / len(difference.values) + variance * runs[0].chances[ranked].mean()
        count, chance = enough(procedure.nulls, critical * np.sqrt(of_queries + left))
        needed |= {"labels_for_test": count, "chance_for_test": chance}
    return needed


def about_labels(rows: Sequence[Row]) -> str:
    """What follows the conclusion about one pair, with a space before it; or nothing."""
    text = ""
    for row in rows:
        on = f" on {row['measure']}" * (len(rows) > 1)
        if count := row.get("labels_for_test"):
            chance = min(max(round(row["chance_for_test"], 1), 0.1), 0.9)
            text += f" About {count:,} more labels might settle it{on}; the chance is roughly {chance:.0%}."
    return text


def how_to_extend(
    rows: Sequence[Row], named: Mapping[str, Any], sample: Any, options: Mapping[str, Any], settings: Any
) -> list[str]:
    """The call that draws them, if one pair is compared. Several pairs share documents, so their numbers do not add."""
    budget = max(row["labels_for_test"] for row in rows)
    if not budget or len(named) != 2:
        return []
    more, model = pool_words(options, settings), options.get("model_qrels")
    if HINTS_ARE_FLAGS.get():
        words = [*(argument(run, "RUN") for run in named.values()), "--method sample --extend"]
        words += [argument(sample, "SAMPLE"), f"--budget {budget}"]
        words += [] if model is None else ["--model-qrels", argument(model, "QRELS")]
        # An earlier round may have the name, and holds labels.
        out = next(name for n in itertools.count(1) if not os.path.exists(name := f"more{f'-{n}' * (n > 1)}.csv"))
        call = " ".join(["evalkit pool", *words, *more, "--out", out])
    else:
        words = ["runs", 'method="sample"', "extend=sample", f"budget={budget}"]
        words += [] if model is None else ["model_qrels=model_qrels"]
        call = f"evalkit.pool({', '.join([*words, *more])})"
    return [f"To draw {budget:,} more where these two runs differ: {call}"]


def _chance(lead: float, side: str, reach: Floats, spread: Floats) -> Floats:
    """That an estimate which moves by this spread ends further from 0 than `reach`, on the tested side."""
    chances: Floats = ndtr((lead - reach) / spread) * (side != "less") + ndtr((-lead - reach) / spread) * (
        side != "greater"
    )
    return chances
