"""A short name for the content of qrels, by which results show whether they were scored against the same ones."""

from collections.abc import Mapping

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Keys
from evalkit.core.errors import InputError, shown
from evalkit.core.qrels import MATCHES, Qrels


def fingerprint(qrels: Qrels, grouped: bool = False, stratified: bool = False) -> str:
    """16 hex digits that depend on the judgments alone: not on their order, their format or their groups' names.

    Those of qrels that share no query combine by exclusive or. It catches mistakes; it is no cryptographic digest.
    """
    table = qrels.by_group if grouped else None
    rows = qrels if table is None else table.rows
    keys = (rows.grades + 0.0).view(np.uint64)  # Addition makes both zeros one.
    keys.byteswap(inplace=True)
    keys += rows.hashes() + np.uint64(MATCHES.index(qrels.match))
    if stratified and rows.strata is not None:
        keys += _stirred(rows.strata.hashes() + np.uint64(1))
    levels = [qrels.offsets]
    if table is not None:
        subgroups = segments.offsets_at(segments.changes(table.subgroup, table.offsets))
        levels = [subgroups, subgroups.searchsorted(table.offsets), table.query_offsets]
    for offsets in levels:
        keys = np.add.reduceat(_stirred(keys), offsets[:-1])
    return f"{np.bitwise_xor.reduce(_stirred(keys + qrels.queries.hashes())):016x}"


def require_same_qrels(fingerprints: Mapping[str, str | None]) -> None:
    """Refuse named results that come from different qrels. One that was built by hand has no fingerprint."""
    known = [name for name, value in fingerprints.items() if value]
    for name in known:
        if fingerprints[name] != fingerprints[known[0]]:
            raise InputError(
                f"{shown(name)} and {shown(known[0])} were scored against different qrels; score both against the "
                "same ones, or see how far two qrels agree with correlate"
            )


def _stirred(keys: Keys) -> Keys:
    """In place. Without it, a sum would not change when two documents swap their grades."""
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys *= np.uint64(factor)
        keys ^= keys >> 29
    return keys
