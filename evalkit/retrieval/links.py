"""PageRank (Brin and Page, 1998) and hub and authority scores (Kleinberg, 1999) over a collection's links."""

from collections.abc import Callable

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted
from evalkit.retrieval.collections.collection import Links
from evalkit.retrieval.index import Index

DAMPING = 0.85
_TOLERANCE = 1e-12
_MOST_STEPS = 2000


def link_scores(index: Index, links: Links, notices: list[str]) -> dict[str, Floats]:
    """The features that come from links between documents.

    Each sums to 1 over the collection. A repeated link counts once, and a link from a document to itself does not
    count. A notice says so if the scores still move after {_MOST_STEPS:,} steps.

    Features:
        pagerank: PageRank with a damping of {DAMPING}. A document with no links leads to all documents.
        hub, authority: Kleinberg's scores, over the whole collection and not for each query.
    """
    from scipy.sparse import csr_array

    count = len(index)
    sources, targets = _edges(index, links, notices)
    outward = csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))
    inward = outward.T
    degrees = np.maximum(np.bincount(sources, minlength=count), 1)

    def surf(ranks: Floats) -> Floats:
        followed: Floats = DAMPING * (inward @ (ranks / degrees))
        # What no link carries, from dead ends too, goes to all documents alike.
        return followed + float(1 - followed.sum()) / count

    pagerank = _fixed_point("PageRank", surf, count, notices)
    hubs = _fixed_point("hub and authority", lambda hubs: outward @ (inward @ hubs), count, notices)
    authorities = inward @ hubs
    return {"pagerank": pagerank, "hub": hubs, "authority": authorities / authorities.sum()}


def _edges(index: Index, links: Links, notices: list[str]) -> tuple[Ints, Ints]:
    sources, targets = index.find(links.sources), index.find(links.targets)
    is_known = (sources >= 0) & (targets >= 0)
    keys = segments.distinct((sources << 32 | targets)[is_known & (sources != targets)])
    if not len(keys):
        raise InputError(f"{links.name}: no link joins two documents of {index.name}")
    if unknown := int(np.count_nonzero(~is_known)):
        notices.append(f"{links.name}: left out {counted(unknown, 'link')} with an end outside the collection")
    return keys >> 32, keys & 0xFFFFFFFF


def _fixed_point(what: str, step: Callable[[Floats], Floats], count: int, notices: list[str]) -> Floats:
    scores = np.full(count, 1 / count)
    for _ in range(_MOST_STEPS):
        before, scores = scores, step(scores)
        scores /= scores.sum()
        if (change := np.abs(scores - before).sum()) < _TOLERANCE:
            return scores
    notices.append(f"{what} scores still moved by {change:.1g} in all at step {_MOST_STEPS:,}, the last")
    return scores
