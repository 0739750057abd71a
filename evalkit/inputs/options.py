"""The options that settle what a run or qrels file leaves open."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from evalkit.core.errors import InputError, shown
from evalkit.core.options import Option, among, checked, hint

_PARTS = ("start", "end", "first_page", "last_page", "text")
_ROLES_OF = {
    "run": ("query", "doc", "score", "rank", "tag", *_PARTS, "title", "latency", "error"),
    "qrels": ("query", "doc", "grade", "subtopic", "judged_by", "stratum", *_PARTS),
}


class TextReading(TypedDict, total=False):
    encoding: Annotated[
        str | None, Option("the encoding of files that are not UTF-8 or UTF-16, such as cp1252", "NAME")
    ]


class RunReading(TextReading, total=False):
    rank_by: Annotated[
        Literal["score", "distance", "rank", "file"] | None,
        Option("put the highest score first, or the lowest distance or rank, or keep the order of the file"),
    ]
    run_columns: Annotated[
        str | Mapping[str, str | int] | None,
        Option(
            "name the run's columns or give their numbers, as in query=topic,doc=url,score=3; "
            "other roles include rank, tag, start, end, text and latency",
            "ROLE=COLUMN,...",
        ),
    ]
    failed: Annotated[
        Literal["error", "zero", "skip"] | None,
        Option(
            "if the run marks a query as failed, refuse the run, score the query 0, or leave it out", default="error"
        ),
    ]


class QrelsReading(TextReading, total=False):
    qrels_columns: Annotated[
        str | Mapping[str, str | int] | None,
        Option(
            "name the qrels' columns or give their numbers, as in query=1,doc=2,grade=stars; "
            "grade=none makes every listed document relevant",
            "ROLE=COLUMN,...",
        ),
    ]
    grades: Annotated[
        str | Mapping[str, float] | None,
        Option("give numbers to grades that are words, as in Exact=2,Partial=1,Irrelevant=0", "WORD=GRADE,..."),
    ]
    match: Annotated[
        Literal["id", "span", "page", "text"] | None,
        Option("what a result and a judgment are matched by (default: what the qrels have)"),
    ]


class ReadingOptions(RunReading, QrelsReading, total=False):
    """Needed only where the input leaves something open."""


class Reading(NamedTuple):
    """The values of `ReadingOptions`. None leaves the choice to the input."""

    rank_by: str | None = None
    run_columns: str | Mapping[str, str | int] | None = None
    qrels_columns: str | Mapping[str, str | int] | None = None
    encoding: str | None = None
    grades: str | Mapping[str, float] | None = None
    failed: str | None = None
    match: str | None = None

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple["Reading", dict[str, Any]]:
        """The reading options among these keywords, checked, and the others."""
        reading = cls(**among(ReadingOptions, options))
        return reading.checked(), {name: value for name, value in options.items() if name not in cls._fields}

    def checked(self) -> "Reading":
        checked(ReadingOptions, self._asdict())
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError, TypeError):
                raise InputError(f"unknown encoding {shown(str(self.encoding))}; Excel's is often cp1252") from None
        for kind in _ROLES_OF:
            self.columns(kind)
        self.grade_words()
        return self

    def options(self, kind: str | None = None) -> dict[str, Any]:
        """Those that are set, as keywords; with a `kind`, only those for a `run` or for `qrels`."""
        return among({"run": RunReading, "qrels": QrelsReading, None: ReadingOptions}[kind], self._asdict())

    def columns(self, kind: str) -> dict[str, str]:
        """`{role: column}` as chosen for a `run` or for `qrels`."""
        chosen = self.run_columns if kind == "run" else self.qrels_columns
        if not chosen:
            return {}
        pairs = _pairs(chosen)
        if any(role not in _ROLES_OF[kind] or not column for role, column in pairs):
            form = f"ROLE=COLUMN for any of {', '.join(_ROLES_OF[kind])}"
            raise InputError(f"{hint(f'{kind}_columns')} takes {form}, not {shown(str(chosen))}")
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"{hint(f'{kind}_columns')} names a role twice")
        return dict(pairs)

    def grade_words(self) -> dict[str, float]:
        """`{word: grade}`, with the words stripped and casefolded."""
        if self.grades is None:
            return {}
        pairs = _pairs(self.grades)
        try:
            grades = {word.strip().casefold(): float(grade) for word, grade in pairs}
        except ValueError:
            grades = {}
        if not grades or "" in grades or not all(map(math.isfinite, grades.values())):
            example = hint("grades", "Exact=2,Partial=1,Irrelevant=0")
            raise InputError(f"give each word a number, as in {example}, not {shown(str(self.grades))}")
        if len(grades) < len(pairs):
            raise InputError(f"{hint('grades')} names a word twice; capitals make no difference")
        return grades


def _pairs(chosen: object) -> list[tuple[str, str]]:
    """From a mapping, or text such as "a=1,b=2"."""
    if isinstance(chosen, Mapping):
        return [(str(key), str(value)) for key, value in chosen.items()]
    return [(key.strip(), value.strip()) for key, _, value in (part.partition("=") for part in str(chosen).split(","))]
