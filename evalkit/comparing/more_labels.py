"""On a sample of judgments: about how many more labels would settle a comparison, and how to draw them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from evalkit.comparing.unjudged import argument, pool_words
from evalkit.core.errors import joined
from evalkit.core.options import HINTS_ARE_FLAGS
from evalkit.scoring.estimated_scores import EstimatedScores
from evalkit.stats.estimates import Estimates
from evalkit.stats.power import DEFAULT_POWER
from evalkit.stats.procedure import Procedure
from evalkit.stats.sample_design import further_rounds

Row = dict[str, Any]


def labels_needed(
    row: Row, difference: Estimates, runs: Sequence[EstimatedScores], procedure: Procedure, family: int
) -> Row:
    """With the usual power, if the difference is as estimated. 0 is for what is settled, and None for out of reach."""
    label, (low, high) = row["measure"], row["judging_ci"]
    is_ordered = row["verdict"] == "identical" or low > 0 or high < 0
    if is_ordered and row["verdict"] != "inconclusive":
        return {"labels_for_order": 0, "labels_for_test": 0}
    discounts = np.array([each.discounts[label] for each in runs])
    ranked = discounts.any(axis=0)
    labels, shares = further_rounds(runs[0].chances[ranked], *discounts[:, ranked])
    of_judging, of_both = (difference.standard_error(with_queries=each)[0] ** 2 for each in (False, True))
    left = of_judging * shares
    luck = ndtri(DEFAULT_POWER) * np.sqrt(left)

    def first(suffices: Any) -> int | None:
        return _rounded_up(labels[suffices.argmax()]) if suffices.any() else None

    order = abs(row["difference"]) > ndtri(1 - procedure.alpha / 2) * np.sqrt(left) + luck
    alpha = procedure.strictest_alpha(family) / (1 + (procedure.alternative == "two-sided"))
    reach = stdtrit(len(difference.values) - 1, 1 - alpha) * np.sqrt(of_both - of_judging + left) + luck
    leads = [_lead(row["difference"] - shift, side) for side, shift in procedure.nulls]
    return {
        "labels_for_order": 0 if is_ordered else first(order),
        "labels_for_test": first(min(leads) > reach) if row["verdict"] == "inconclusive" else 0,
    }


def about_labels(rows: Sequence[Row]) -> str:
    """What follows the conclusion about one pair, with a space before it; or nothing."""

    def amounts(key: str, some: Sequence[Row]) -> str:
        return joined(f"{row[key]:,}" + f" ({row['measure']})" * (len(rows) > 1) for row in some)

    open_rows = [row for row in rows if row.get("labels_for_test", 0) != 0]
    reachable = [row for row in open_rows if row["labels_for_test"]]
    beyond = [row for row in open_rows if row["labels_for_test"] is None]
    text = ""
    if reachable:
        text += f" About {amounts('labels_for_test', reachable)} more labels would probably settle it."
    if beyond:
        measures = f" on {joined((row['measure'] for row in beyond), 'or')}" * (len(rows) > 1)
        text += f" Full judging would probably not settle it{measures}, as that takes more queries."
    if unordered := [row for row in beyond if row["labels_for_order"]]:
        more = amounts("labels_for_order", unordered)
        text += f" About {more} more labels would tell which is higher on just these queries."
    return text


def how_to_extend(
    rows: Sequence[Row], named: Mapping[str, Any], sample: Any, options: Mapping[str, Any], settings: Any
) -> list[str]:
    """The call that draws them, if one pair is compared. Several pairs share documents, so their numbers do not add."""
    budget = max(row["labels_for_test"] or row["labels_for_order"] or 0 for row in rows)
    if not budget or len(named) != 2:
        return []
    more, model = pool_words(options, settings), options.get("model_qrels")
    if HINTS_ARE_FLAGS.get():
        words = [*(argument(run, "RUN") for run in named.values()), "--method sample --extend"]
        words += [argument(sample, "SAMPLE"), f"--budget {budget}"]
        words += [] if model is None else ["--model-qrels", argument(model, "QRELS")]
        call = " ".join(["evalkit pool", *words, *more, "--out more.csv"])
    else:
        words = ["runs", 'method="sample"', "extend=sample", f"budget={budget}"]
        words += [] if model is None else ["model_qrels=model_qrels"]
        call = f"evalkit.pool({', '.join([*words, *more])})"
    return [f"To draw {budget:,} more where these two runs differ: {call}"]


def _lead(difference: float, side: str) -> float:
    return {"two-sided": abs(difference), "greater": difference, "less": -difference}[side]


def _rounded_up(labels: float) -> int:
    return 10 * max(math.ceil(labels / 10), 1)
