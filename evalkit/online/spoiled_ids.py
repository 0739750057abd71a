"""Ids that an export has spoiled, so that one user would count as two, or several as one.

An id that a spreadsheet has rounded, such as `1.23457E+15`, is refused. So are two ids that differ only in outer
spaces, leading zeros, a final `.0`, or the letter case of a UUID or mail address.
"""

from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute as pc

from evalkit.core.categories import blocks
from evalkit.core.errors import InputError, shown
from evalkit.core.parallel import map_ahead
from evalkit.inputs.table_reader import Rows
from evalkit.online.numbering import encode_ids

ROUNDED_ID = r"[0-9][.,][0-9]+[Ee]\+[0-9]+"
_PADDED_NUMBER = r"^(0[0-9]+|[0-9]+[.,]0+)$"
_CASELESS = r"(?i)^([0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}|[^@\s]+@[^@\s]+)$"


def require_unspoiled(rows: Rows, name: str, column: Any, distinct: Any) -> None:
    """No id may be rounded, and no two may have the same plain spelling. `distinct` has each id of `column` once."""

    def error(text: Any, cause: str) -> InputError:
        return rows.error(pc.index(column, text.cast(column.type)).as_py(), cause)

    def plain_block(ids: Any) -> Any:
        if pc.ascii_is_decimal(ids).false_count == 0 == pc.starts_with(ids, "0").true_count:
            return ids
        if len(rounded := ids.filter(pc.match_substring_regex(ids, f"^{ROUNDED_ID}$"))):
            raise error(rounded[0], f"a spreadsheet has rounded the id {rounded[0]}; export {shown(name)} as text")
        return _plain(ids)

    plain = pyarrow.chunked_array(list(map_ahead(plain_block, blocks(distinct))))
    codes, left = (None, plain) if plain.equals(distinct) else encode_ids(plain)
    if codes is not None and len(left) < len(distinct):
        twins = (codes == np.bincount(codes).argmax()).nonzero()[0][:2].tolist()
        usual, odd = (distinct[at] for at in sorted(twins, key=lambda at: distinct[at] != plain[at]))
        both = f"'{shown(odd.as_py())}' and '{shown(usual.as_py())}'"
        raise error(odd, f"{shown(name)} has both {both}; spell each id in one way")


def _plain(ids: Any) -> Any:
    """Without outer spaces, a number's leading zeros and its ".0", and a UUID's or mail address's capitals."""
    ids = pc.utf8_trim_whitespace(ids)
    if pc.match_substring_regex(ids, _PADDED_NUMBER).true_count:
        ids = pc.replace_substring_regex(ids, r"^0*([0-9]+)(?:[.,]0+)?$", r"\1")
    lower = pc.utf8_lower(ids)
    return ids if lower.equals(ids) else pc.if_else(pc.match_substring_regex(ids, _CASELESS), lower, ids)
