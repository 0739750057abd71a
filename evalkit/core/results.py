"""What every result can do: become JSON or a table, and print well in a terminal and a notebook."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Sized
from typing import Any

from evalkit.core.errors import require_choice
from evalkit.core.escaping import escape
from evalkit.core.notices import MODEL_LABELLED
from evalkit.core.result_table import Table

FORMATS = ("table", "json", "csv", "tsv", "markdown", "latex")
_MOST_INDENTED = 1_000_000


class Result(ABC):
    """A subclass that is a dataclass passes `repr=False`, to keep the printed form."""

    notices: list[str]
    # Where a gate was set: whether it was `passed`, its `failures`, and the `verdicts` that say so.
    gate: dict[str, Any] | None = None

    @property
    def passed(self) -> bool:
        """Whether the gate held. With no gate it is a TypeError, as is the result's truth."""
        return self._verdict()

    def assert_passed(self) -> None:
        """For a test: raise an AssertionError that says what failed, and lists the queries that lost most."""
        __tracebackhide__ = True
        if not self._verdict():
            sections = self._failure_sections() if self.gate else self.sections()
            raise AssertionError("\n\n".join(_render_section(section, "table") for section in sections))

    def _failure_sections(self) -> list[Table | str]:
        from evalkit.core.cell_text import flat_table

        assert self.gate is not None
        *texts, last = self.gate["verdicts"]
        sections: list[Table | str] = []
        for text, failure in zip(texts, self.gate["failures"], strict=False):
            sections += [text, *([flat_table(failure["queries"])] if failure["queries"] else [])]
        return [*sections, last, *(f"Note: {notice}" for notice in self.notices)]

    def __bool__(self) -> bool:
        """A result that was simply true would pass every `assert`. One that is a list is true as a list is."""
        return len(self) > 0 if isinstance(self, Sized) else self._verdict()

    def _verdict(self) -> bool:
        if self.gate is None:
            raise TypeError(
                f"this {type(self).__name__} has no gate, so it neither passes nor fails; test one of its attributes, "
                "or set a gate: require= in score and compare, or fail_if_worse= in compare"
            )
        return bool(self.gate["passed"])

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The documented JSON form, notices included."""

    @abstractmethod
    def to_table(self) -> Table:
        """The one table that CSV, TSV and data frames get."""

    def sections(self) -> Sequence[Table | str]:
        """The tables and sentences that people read, in order."""
        return [self.to_table()]

    def to_pandas(self) -> Any:
        return self.to_table().to_pandas()

    def render(self, format: str = "table") -> str:
        require_choice("format", format, (*FORMATS, "html"))
        if format == "json":
            return to_json(self.to_dict())
        if format in ("csv", "tsv"):
            return self.to_table().render(format)
        sections = [*self.sections(), *(self.gate["verdicts"] if self.gate else ())]
        if format in ("markdown", "latex"):
            # These are pasted into papers, where no notice follows them.
            told = (text for text in getattr(self, "notices", ()) if text.startswith(MODEL_LABELLED))
            sections += [f"{text[0].upper()}{text[1:]}." for text in told]
        return "\n\n".join(_render_section(section, format) for section in sections)

    def __repr__(self) -> str:
        return "\n".join([self.render(), *(_render_section(f"Note: {text}", "table") for text in self.notices)])

    def _repr_html_(self) -> str:
        return "\n".join([self.render("html"), *(_render_section(f"Note: {text}", "html") for text in self.notices)])


def to_json(document: Any, *, indent: bool = True) -> str:
    """Strict JSON, in which a number that is not finite is null. Past a megabyte it is not indented."""
    import json

    try:
        text = json.dumps(document, allow_nan=False, check_circular=False)
    except ValueError:
        text = json.dumps(document := _finite(document), allow_nan=False)
    # Indenting takes several times as long.
    return text if len(text) > _MOST_INDENTED or not indent else json.dumps(document, indent=2)


def finite_or_none(values: Iterable[float]) -> list[float | None]:
    """As JSON will hold them, for a result's own attributes."""
    return [value if math.isfinite(value) else None for value in values]


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return [_finite(item) for item in value] if isinstance(value, list | tuple) else value


def _render_section(section: Table | str, format: str) -> str:
    if isinstance(section, Table):
        return section.render(format)
    text = escape(section, format)
    if format == "markdown":
        # A sentence may start with a name such as "1. BM25", which would make it a list or a heading.
        text = re.sub(r"^(\d+(?=[.)] )|(?=(?:#+|[-+]) ))", r"\1\\", text.lstrip(" "))
    return f"<p>{text}</p>" if format == "html" else text
