"""Assign units to arms by a salted hash: the same in every process, and in any language that has SHA-256."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import accumulate
from numbers import Integral

from evalkit.core.errors import InputError, shown
from evalkit.online.traffic_split import Split, parse_split


class Assigner:
    """Gives each unit its arm, with no state to store.

    A unit's point is the first 6 bytes of SHA-256 of the UTF-8 text `salt:unit`, read big-endian and divided by 2^48.
    The arms cover [0, 1) in the order given, each in proportion to its weight.

    Args:
        arms: Names, or weights by name, as in `{"control": 90, "new": 10}`.
        salt: The experiment's own name. Another salt gives an independent assignment.

    >>> Assigner(["control", "new"], salt="ranker-2025")("alice")
    'new'
    """

    def __init__(self, arms: Split, *, salt: str) -> None:
        if not isinstance(salt, str) or not salt or ":" in salt:
            raise InputError("the salt is the experiment's own name: text that is not empty and has no colon")
        self.weights = parse_split(arms)
        self.salt = salt
        self._arms = list(self.weights)
        *ends, total = accumulate(self.weights.values())
        # A digest sorts before the bytes of an arm's end if and only if its point lies before that end.
        points = (math.ceil(end / total * 2**48) for end in ends)
        self._ends = [point.to_bytes(6) for point in points if point < 2**48]

    def point(self, unit: str | int) -> float:
        """Where in [0, 1) the unit falls."""
        return int.from_bytes(next(self._digests([unit]))[:6]) / 2**48

    def __call__(self, unit: str | int) -> str:
        """The unit's arm."""
        return self.many([unit])[0]

    def many(self, units: Iterable[str | int]) -> list[str]:
        """The arm of each of these units."""
        if isinstance(units, str):
            raise InputError("many() takes a list of ids; for one id, call the assigner itself")
        arms, ends = self._arms, self._ends
        return [arms[bisect_right(ends, digest)] for digest in self._digests(units)]

    def _digests(self, units: Iterable[str | int]) -> Iterator[bytes]:
        salt = self.salt
        for unit in units:
            if not isinstance(unit, str):
                # 7.0 would not hash as 7 does.
                if not isinstance(unit, int | Integral) or isinstance(unit, bool):
                    raise InputError(f"a unit's id is text or a whole number, not {shown(repr(unit))}")
            elif not unit:
                raise InputError("a unit's id is empty")
            try:
                yield sha256(f"{salt}:{unit}".encode()).digest()
            except UnicodeEncodeError:
                raise InputError(f"the salt or the id {shown(str(unit))} is not valid Unicode") from None
