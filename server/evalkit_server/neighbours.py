"""Boards that share judgments, as two tracks on one collection do. What one shows must not be what another hides.

Two sets of qrels share judgments if, for any query, one has at least half of the other's relevant documents as
relevant. That catches a copy in another order or format, a subset, a regraded copy and an earlier version. A board
refuses qrels that share judgments with open ones, and until its reveal such qrels cannot be opened. Between boards:

- Those with the same topics get the same random third by default, until one is revealed.
- Qrels are refused if a query would be public on one board and private on another, unless one of the two is revealed.
- A board cannot be revealed while another with the same private queries takes runs. After the reveal, that other one
  cannot open again or give an extension.
- A new board on the qrels of a revealed one is allowed, as for practice, with any split. A notice counts its private
  queries on which the revealed board shows results.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import counted
from evalkit.core.id_index import IdIndex
from evalkit.core.qrels import Qrels
from evalkit.remote.errors import ServerError
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.store.boards import Board
from evalkit_server.stored import StoredQrels


class Neighbour(NamedTuple):
    board: Board
    rules: pb.Rules
    qrels: StoredQrels | None


def given_away(shown: Qrels, hidden: Qrels) -> list[str]:
    """The hidden queries of which `shown` has half of the relevant documents as relevant.

    That catches a copy in another order or format, a subset, a regraded copy and an earlier version.
    """
    shown, hidden = shown.keep(shown.grades > 0), hidden.keep(hidden.grades > 0)
    if not len(shown) or not len(hidden):
        return []
    queries = IdIndex(shown.queries).find(hidden.queries)
    rows, _ = IdIndex(shown.docs, shown.offsets).match(hidden.docs, queries, hidden.sizes)
    shared = np.bincount(segments.segment_of(hidden.offsets)[rows], minlength=len(queries))
    return hidden.queries.take((shared > 0) & (2 * shared >= hidden.sizes)).tolist()


def require_private_stays_hidden(one: Neighbour, others: Sequence[Neighbour]) -> list[str]:
    """Refuse if public scores on one board would be about private queries of another, and give the notices."""
    notices = []
    for other in others:
        for showing, hiding in ((one, other), (other, one)):
            # A revealed board takes no more runs, so nobody can probe its public queries.
            if not (showing.board.revealed or hiding.board.revealed) and (count := _exposed(showing, hiding)):
                queries = counted(count, "query", "queries")
                cause = f"{queries} would be public on {showing.board.name} and private on {hiding.board.name}"
                remedy = "boards with the same judgments need the same --public and --private"
                raise ServerError("FAILED_PRECONDITION", f"{cause}; {remedy}")
        if other.board.revealed and (count := _exposed(other, one)):
            queries = counted(count, "private query", "private queries")
            notices.append(f"the revealed board {other.board.name} shows everyone results on {queries} of this one")
    return notices


def require_reveal_spoils_nothing(one: Neighbour, others: Sequence[Neighbour]) -> None:
    for other in others:
        if other.board.takes_runs and _exposed(one, other, once_revealed=True):
            cause = f"the reveal would give away private queries of {other.board.name}, which is still open"
            raise ServerError("FAILED_PRECONDITION", f"{cause}; close that board first")


def require_nothing_revealed(one: Neighbour, others: Sequence[Neighbour]) -> None:
    """For a board that would open again: the reveal of another was allowed because this one had closed."""
    for other in others:
        if other.board.revealed and _exposed(other, one):
            cause = f"the reveal of {other.board.name} has given away private queries of {one.board.name}"
            raise ServerError("FAILED_PRECONDITION", f"{cause}, so it cannot open again; make a new board for practice")


def earlier_third(topics: Collection[str], others: Sequence[Neighbour]) -> Sequence[str] | None:
    """The public third of a board with just these topics, if it is still a secret."""
    for board, rules, _ in others:
        public = rules.public_queries.query_ids
        if not board.revealed and len(public) == len(topics) // 3 and set(rules.topics) == set(topics):
            return public
    return None


def _exposed(showing: Neighbour, hiding: Neighbour, *, once_revealed: bool = False) -> int:
    """How many private queries of `hiding` are behind the results that `showing` gives everyone."""
    shown = set(showing.rules.public_queries.query_ids)
    if once_revealed or showing.board.revealed:
        shown.update(showing.rules.private_queries.query_ids)
    at_stake = shown.intersection(hiding.rules.private_queries.query_ids)
    if not (at_stake and showing.qrels and hiding.qrels):
        return 0
    return len(at_stake.intersection(given_away(showing.qrels.rows(), hiding.qrels.rows())))
