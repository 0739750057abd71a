"""Cascade model.

A user reads down the ranking until satisfied.
"""

from typing import Annotated

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.measures.families.dcg import gain_of
from evalkit.measures.parameters import Within
from evalkit.measures.ranking import JudgedRanking
from evalkit.measures.registry import measure
from evalkit.measures.running_totals import product_before


@measure("ERR", rises_with_grade=True, adds_up=True)
def expected_reciprocal_rank(
    ranking: JudgedRanking, k: int | None = None, max_rel: Annotated[float, Within(0, 900)] = 4
) -> Floats:
    """Expected reciprocal rank at which a user stops, satisfied by a document with chance (2^grade - 1) / 2^max_rel.

    `max_rel` is the top grade of the scale, 4 as in gdeval unless you say otherwise. A higher grade is refused.

    gdeval, which ir_measures calls for ERR and for exponential nDCG, rounds to five places and takes only numeric query
    ids and grades up to 4. evalkit has none of these limits.
    """
    judgments = ranking.judgments
    if (top := judgments.remember("top grade", lambda: judgments.grades.max(initial=0))) > max_rel:
        raise InputError(f"ERR: a grade of {top:g} is above the top grade, {max_rel:g}; write ERR(max_rel={top:g})")
    satisfies = gain_of(ranking.grade, "exp-log2") / np.exp2(max_rel)
    return ranking.sum(satisfies * product_before(1 - satisfies, ranking.offsets) / ranking.rank, k)
