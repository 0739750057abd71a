"""Whether the unit that was named is what was randomised. Sessions of one user, taken as units, fake significance."""

import numpy as np
import pyarrow

from evalkit.core.arrays import Ints
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.errors import InputError, shown
from evalkit.core.options import hint
from evalkit.online.abtest.arms import Arms
from evalkit.online.log import NO_IDS, Log, blank_cells
from evalkit.online.numbering import number_ids

# A few shared devices among many users do no harm.
_MOST_GROUPED_SHARE = 0.1


def require_randomised(log: Log, arms: Arms, unit: str | None, column: str) -> None:
    """`column` is named like a user's id, and was not given as the `unit`.

    A log is refused if it is said to have one row per unit while a column such as `user_id` repeats. It is also refused
    if the unit is the session, say, while each user's sessions stay in one arm. In both cases the user is what was
    randomised.
    """
    ids, rows = log.column(column), np.arange(len(log))
    is_blank = blank_cells(ids, NO_IDS)
    ids = ids if ids.type == pyarrow.int64() else log.text(column, allow_empty=True)
    if is_blank is not None:
        ids = ids.take(from_numpy(rows := rows[~is_blank]))
    if not len(rows) or (users := number_ids(ids)).codes is None:
        return
    if unit is None:
        raise InputError(
            f"{log.name}: values of {shown(column)} repeat, so rows are not units; use {hint('unit', shown(column))}"
        )
    user_of = np.full(arms.numbering.size, -1)
    user_of[arms.numbering.per_row()[rows]] = users.codes
    if _stay_in_one_arm([user_of[units] for units in arms.units], users.size):
        raise InputError(
            f"{log.name}: the values of {shown(unit)} that share a {shown(column)} share an arm too, so that is what "
            f"was randomised; use {hint('unit', shown(column))}"
        )


def _stay_in_one_arm(users_by_arm: list[Ints], size: int) -> bool:
    """Whether many users have several units, and far fewer are in several arms than chance would put there."""
    units, arms_seen = np.zeros((2, size), np.int64)
    for users in users_by_arm:
        counts = np.bincount(users[users >= 0], minlength=size)
        units += counts
        arms_seen += counts > 0
    sizes = np.array(list(map(len, users_by_arm)))
    # Each has at least the chance of two units to be in different arms.
    expected = np.count_nonzero(units > 1) * (1 - ((sizes / sizes.sum()) ** 2).sum())
    is_material = units[units > 1].sum() > _MOST_GROUPED_SHARE * sizes.sum()
    return bool(is_material and expected >= 15 and np.count_nonzero(arms_seen > 1) < expected / 10)
