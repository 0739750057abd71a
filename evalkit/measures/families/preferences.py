"""Preferences.

Within a judgment group, a document is preferred to each with a lower grade. A preference is fulfilled if the preferred
document is retrieved, and the other is below it or not retrieved. `scope` says which preferences count: 'all', those
with a retrieved document ('implied'), or those with both ('retrieved').

The qrels' lines are `query group document level` or `query group subgroup document level`. Levels are compared within a
subgroup, and preferences carry over between the subgroups of a group: a over b in one and b over c in another puts a
over c. A circle of preferences is refused.
"""

from typing import Literal, TypeAlias

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.measures.pairs import ALL, IMPLIED, RETRIEVED, preferences
from evalkit.measures.ranking import JudgedRanking, share
from evalkit.measures.registry import measure, spelling

Scope: TypeAlias = Literal["all", "implied", "retrieved"]

_SCOPES = {"all": ALL, "implied": IMPLIED, "retrieved": RETRIEVED}


@measure("prefs_num_prefs_poss", qrels="preferences", aggregate="sum", bounds=(0, np.inf))
def possible_count(ranking: JudgedRanking) -> Floats:
    """The number of preferences."""
    found = preferences(ranking)
    return found.groups.sum(found.every.possible[ALL])


@measure("prefs_num_prefs_ful", qrels="preferences", aggregate="sum", bounds=(0, np.inf))
def fulfilled_count(ranking: JudgedRanking, k: int | None = None, scope: Scope = "all") -> Floats:
    """The number of preferences fulfilled."""
    found = preferences(ranking.cut(k))
    return found.groups.sum(found.every.fulfilled[_SCOPES[scope]])


@measure("prefs_simp", qrels="preferences")
def fulfilled_share(ranking: JudgedRanking, k: int | None = None, scope: Scope = "all") -> Floats:
    """The share of the preferences that are fulfilled."""
    found = preferences(ranking.cut(k))
    possible, fulfilled = (found.groups.sum(counts[_SCOPES[scope]]) for counts in found.every)
    return share(fulfilled, possible)


@measure("prefs_pair", qrels="preferences")
def fulfilled_share_by_pair(ranking: JudgedRanking, k: int | None = None, scope: Scope = "all") -> Floats:
    """The share of the preferences on a pair of documents that are fulfilled, averaged over the pairs."""
    found = preferences(ranking.cut(k))
    possible, fulfilled = (found.groups.sum(counts[_SCOPES[scope]]) for counts in found.pairs)
    return share(fulfilled, np.rint(possible))


@measure("prefs_avgjg", qrels="preferences")
def fulfilled_share_by_group(ranking: JudgedRanking, k: int | None = None, scope: Scope = "all") -> Floats:
    """The share of a judgment group's preferences that are fulfilled, averaged over the groups."""
    found = preferences(ranking.cut(k))
    return found.groups.mean(share(found.every.fulfilled[_SCOPES[scope]], found.every.possible[_SCOPES[scope]]))


@measure("prefs_avgjg_Rnonrel", qrels="preferences")
def balanced_share_by_group(
    ranking: JudgedRanking, k: int | None = None, scope: Literal["all", "retrieved"] = "all"
) -> Floats:
    """prefs_avgjg as if each group had as many non-relevant documents as relevant ones, which makes it like Bpref.

    It counts as trec_eval does. Where non-relevant documents are left out of a group without subgroups, each
    non-relevant one is also paired with each that is kept. A query scores 0 if one of its groups has nothing to count.
    """
    found, wanted = preferences(ranking.cut(k)), _SCOPES[scope]
    (relevant, relevant_retrieved), other_retrieved = found.relevant, found.other[1]
    kept, other = (relevant, found.other[0]) if wanted == ALL else (relevant_retrieved, other_retrieved)
    added, pairs_others = np.maximum(kept - other, 0), (kept < other) & ~found.has_subgroups
    leading = np.minimum(other_retrieved, kept)
    few = found.few if wanted == ALL else found.few_retrieved
    possible = few.possible[wanted] + relevant * added + pairs_others * other * kept
    fulfilled = few.fulfilled[wanted] + relevant_retrieved * added
    fulfilled += pairs_others * leading * (kept - (leading + 1) / 2)
    return np.where(found.groups.sum(possible == 0), 0.0, found.groups.mean(share(fulfilled, possible)))


for _name in ("prefs_simp", "prefs_pair", "prefs_avgjg"):
    spelling(f"{_name}_imp", _name, scope="implied")
for _name in ("prefs_num_prefs_ful", "prefs_simp", "prefs_pair", "prefs_avgjg", "prefs_avgjg_Rnonrel"):
    spelling(f"{_name}_ret", _name, scope="retrieved")
