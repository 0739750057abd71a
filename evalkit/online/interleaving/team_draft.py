"""Team-draft interleaving: two rankings take turns to fill one list, and a coin decides who starts each round."""

from collections.abc import Container, Sequence
from hashlib import shake_128

from evalkit.core.errors import InputError


def team_draft(
    first: Sequence[str], second: Sequence[str], *, key: object, depth: int = 10, seed: int = 0
) -> list[tuple[str, int | None]]:
    """Interleave two rankings, for a live service.

    Args:
        first: Document ids, the best first.
        second: The other ranking.
        key: The impression's id. The coins come from a hash of it and the seed, so each impression needs its own.
            With the same seed, the key `q1#1` gives the list that `interleave` calls `q1#1`.
        depth: The length of the list.
        seed: The experiment's own number.

    Returns:
        Each document with its team, 0 or 1. Once a ranking runs out, the other fills the list with the team None,
        since crediting those documents would favour the longer ranking.

    >>> sorted(team_draft(["a", "b"], ["c", "a"], key="request-1", depth=2))
    [('a', 0), ('c', 1)]
    """
    if depth < 1:
        raise InputError(f"the depth is at least 1; got {depth}")
    return list(draft(_top(first, depth + 1), _top(second, depth + 1), key, depth, seed).items())


def draft(first: list[str], second: list[str], key: object, depth: int, seed: int) -> dict[str, int | None]:
    """Each ranking has at most `depth` + 1 documents, all distinct."""
    # The lowest bit of each byte is the team that starts that round.
    coins = shake_128(f"{seed}:{key}".encode()).digest(min(len(first), len(second)))
    teams: dict[str, int | None] = {}
    # What is not drafted yet, reversed so that the best of it is cheap to take.
    left = first[::-1], second[::-1]
    for coin in coins:
        starter = coin & 1
        early, late = left[starter], left[1 - starter]
        pick, reply = _best_left(early, teams), _best_left(late, teams)
        if pick is not None and pick == reply:
            # A round is played only if it could be finished whichever way the coin fell.
            del early[-1], late[-1]
            reply = None if _best_left(early, teams) is None else _best_left(late, teams)
        if pick is None or reply is None:
            break
        teams[pick] = starter
        if len(teams) < depth:
            teams[reply] = 1 - starter
        if len(teams) == depth:
            return teams
    for doc in first + second:
        if len(teams) < depth:
            teams.setdefault(doc, None)
    return teams


def _best_left(ranking: list[str], taken: Container[str]) -> str | None:
    while ranking and ranking[-1] in taken:
        ranking.pop()
    return ranking[-1] if ranking else None


def _top(ranking: Sequence[str], count: int) -> list[str]:
    """The first `count` distinct documents, without a look at the rest."""
    top: dict[str, None] = {}
    for doc in ranking:
        top[doc] = None
        if len(top) == count:
            break
    return list(top)
