"""Grades as classes, for the methods that pay for each distinct one."""

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import LimitError

MAX_CLASSES = 32


def grade_classes(name: str, grades: Floats) -> tuple[Floats, Ints]:
    """The distinct grades, rising, and each row's place among them."""
    distinct, classes = np.unique(grades, return_inverse=True)
    if len(distinct) > MAX_CLASSES:
        raise LimitError(f"{len(distinct):,} distinct grades, past {name}'s limit of {MAX_CLASSES}")
    return distinct, classes
