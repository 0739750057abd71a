"""The options that settle what a run or qrels file leaves open."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, require_choice, shown

RANK_BY = ("score", "distance", "rank", "file")
ROLES = {"run": ("query", "doc", "score", "rank", "tag"), "qrels": ("query", "doc", "grade", "subtopic")}


class Reading(NamedTuple):
    """None leaves the choice to the content.

    Attributes:
        rank_by: what orders a query's documents: the highest `score`, the lowest `distance` or `rank`, or the `file`.
        run_columns: which column has which role, by name or by number from 1, as in "query=topic,doc=url,score=3".
            "tag=none" says that no column names the system.
        qrels_columns: likewise. "grade=none" says that every document listed is relevant.
        encoding: of text files that are neither UTF-8 nor marked as UTF-16.
    """

    rank_by: str | None = None
    run_columns: str | Mapping[str, str | int] | None = None
    qrels_columns: str | Mapping[str, str | int] | None = None
    encoding: str | None = None

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple["Reading", dict[str, Any]]:
        """The reading options among these keywords, checked, and the others."""
        reading = cls(**{name: value for name, value in options.items() if name in cls._fields})
        return reading.checked(), {name: value for name, value in options.items() if name not in cls._fields}

    def checked(self) -> "Reading":
        if self.rank_by is not None:
            require_choice("value for rank_by:", self.rank_by, RANK_BY)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError, TypeError):
                raise InputError(f"unknown encoding {shown(str(self.encoding))}; Excel's is often cp1252") from None
        for kind in ROLES:
            self.columns(kind)
        return self

    def options(self) -> dict[str, Any]:
        """Those that are set, as keywords."""
        return {name: value for name, value in zip(self._fields, self, strict=True) if value is not None}

    def columns(self, kind: str) -> dict[str, str]:
        """`{role: column}` as chosen for a `run` or for `qrels`."""
        chosen = self.run_columns if kind == "run" else self.qrels_columns
        if not chosen:
            return {}
        if isinstance(chosen, Mapping):
            pairs = [(str(role), str(column)) for role, column in chosen.items()]
        else:
            pairs = [
                (role.strip(), column.strip())
                for role, _, column in (part.partition("=") for part in str(chosen).split(","))
            ]
        for role, column in pairs:
            if role not in ROLES[kind] or not column:
                form = ",".join(f"{role}=COLUMN" for role in ROLES[kind])
                raise InputError(f"--{kind}-columns takes any of {form}, not {shown(str(chosen))}")
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"--{kind}-columns names a role twice")
        return dict(pairs)
