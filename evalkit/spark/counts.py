"""How a batch's counts reach the driver: as columns, filled in the batch's first row, that Spark adds up."""

from typing import Any, NamedTuple, TypeVar

import pyarrow

from evalkit.inputs.vetoes import GradeCounts, RunCounts
from evalkit.scoring.sampled_qrels import SampleCounts

C = TypeVar("C", bound=tuple[Any, ...])


class NoticeCounts(NamedTuple):
    """For the notices, and for the veto of one table as both sides."""

    merged: int = 0
    repeated: int = 0
    ungraded: int = 0
    by_model: int = 0
    differences: int = 0
    unbounded: int = 0


COUNTS_OF_SCORING = RunCounts, GradeCounts, NoticeCounts, SampleCounts


def count_fields(*kinds: Any) -> dict[str, Any]:
    types = {int: pyarrow.int64(), str: pyarrow.string()}
    return {
        f"{kind.__name__}_{name}": types[type(zero)] for kind in kinds for name, zero in kind._field_defaults.items()
    }


def in_first_row(counts: Any, rows: int) -> dict[str, Any]:
    return {
        name: pyarrow.concat_arrays([pyarrow.array([type(zero)(value)], kind), pyarrow.nulls(rows - 1, kind)])
        for (name, kind), value, zero in zip(count_fields(type(counts)).items(), counts, type(counts)(), strict=True)
    }


def sums_of(*kinds: Any) -> list[str]:
    """SQL that adds them up as `vetoes.total` does."""
    fields = count_fields(*kinds).items()
    return [f"{'max' if kind == pyarrow.string() else 'sum'}({name}) as {name}" for name, kind in fields]


def counts_in(sums: Any, kind: type[C]) -> C:
    return kind(*(sums[name] or zero for name, zero in zip(count_fields(kind), kind(), strict=True)))
