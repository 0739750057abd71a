"""The choices, other than the measures, that decide a score."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict

from evalkit.core.errors import InputError
from evalkit.core.options import ConfidenceLevel, Option, checked, declared, defaults, hint, refuse_unused
from evalkit.inputs.options import QrelsReading, Reading, ReadingOptions, RunReading
from evalkit.scoring.conventions import CONVENTIONS

if TYPE_CHECKING:
    from evalkit.scoring.parents import ParentTable, Separator

Duplicates: TypeAlias = Annotated[
    Literal["error", "best"] | None,
    Option("refuse a document that a query retrieves twice, or keep its best score", default="error"),
]
Precision: TypeAlias = Annotated[
    Literal["float64", "float32"] | None,
    Option("the precision in which scores are compared; trec_eval 9 uses float32", default="float64"),
]
Depth: TypeAlias = Annotated[int | None, Option("use only the first N documents of each ranking", "N", least=1)]
Parent: TypeAlias = Annotated[
    str | os.PathLike[str] | Mapping[Any, Any] | None,
    Option(
        "rank each document by its best passage; give a separator, such as '#' for ids like d7#2, "
        "or a table of passages and their documents",
        "SEPARATOR|FILE",
    ),
]


class SettingOptions(TypedDict, total=False):
    """The convention decides what is not set."""

    convention: Annotated[
        str | None,
        Option(
            "use a community's settings and measures, such as trec_eval9, trec-dl, msmarco or beir "
            "(default: the collection's own)",
            "NAME",
            choices=tuple(CONVENTIONS),
        ),
    ]
    ties: Annotated[
        Literal["id", "file", "best", "worst", "average"] | None,
        Option(
            "order equal scores by descending document id, as in the file, or in the best or worst way; "
            "or average over all their orders",
            default="id",
        ),
    ]
    queries: Annotated[
        str | os.PathLike[str] | Iterable[object] | None,
        Option(
            "average over all judged queries, over those that the run has too, or over those in a file",
            "judged|shared|FILE",
            "judged",
        ),
    ]
    duplicates: Duplicates
    precision: Precision
    depth: Depth
    judged_only: Annotated[
        bool | None,
        Option("remove unjudged and negatively graded documents, after cutting at the depth", default=False),
    ]
    drop_self: Annotated[
        bool | None,
        Option("remove a document whose id is the query's, before any cutoff", default=False, has_opposite=True),
    ]
    parent: Parent
    chunk_depth: Annotated[
        int | None, Option("use only the first N chunks, before they are mapped to their documents", "N", least=1)
    ]
    min_overlap: Annotated[
        float | None,
        Option(
            "how much of an answer's span or text must be retrieved for it to count; 0 accepts any overlap",
            "SHARE",
            0.5,
        ),
    ]


class ScoringOptions(SettingOptions, ReadingOptions, total=False):
    """All that decides a score, but for the measures."""


class EvaluatorOptions(ScoringOptions, total=False):
    strict: Annotated[
        bool | None, Option("false accepts qrels in which nothing is relevant to a measure", default=True)
    ]


class StrataOptions(TypedDict, total=False):
    groups: Annotated[Any, Option("break the results down by a table of query id and group", "FILE")]
    weights: Annotated[Any, Option("weight the queries by a table of query id and weight, such as traffic", "FILE")]
    human_qrels: Annotated[
        Any,
        Option("people's judgments of a few random queries, used to correct qrels that a model labelled", "QRELS"),
    ]


class SampleOptions(TypedDict, total=False):
    model_qrels: Annotated[
        Any, Option("a model's labels of the whole pool, used to narrow the estimates from a judged sample", "QRELS")
    ]


class IntervalOptions(TypedDict, total=False):
    ci: Annotated[bool | None, Option("add each mean's confidence interval", default=False)]
    confidence_level: ConfidenceLevel


class ScoreOptions(IntervalOptions, StrataOptions, EvaluatorOptions, total=False):
    pass


_QUERY_SETS = ("judged", "shared")
RUN_ONLY = [name for name in declared(RunReading) if name not in declared(QrelsReading)]
QRELS_ONLY = [name for name in declared(QrelsReading) if name not in declared(RunReading)]


class Settings(NamedTuple):
    """The values of `SettingOptions`. Files that they name have been read; `queries` is a word or the ids."""

    convention: str
    ties: str
    queries: str | tuple[str, ...]
    duplicates: str
    precision: str
    depth: int | None
    judged_only: bool
    drop_self: bool
    parent: "Separator | ParentTable | None"
    chunk_depth: int | None
    min_overlap: float

    def to_dict(self) -> dict[str, Any]:
        queries = self.queries if isinstance(self.queries, str) else "listed"
        return self._asdict() | {"queries": queries, "parent": None if self.parent is None else str(self.parent)}


def split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    """The reading options and the others. A file that one of those names will be read in the encoding."""
    reading, others = Reading.split(options)
    if reading.encoding:
        from evalkit.inputs.files import in_encoding

        for name in ("queries", "parent"):
            if (
                isinstance(value := others.get(name), str | os.PathLike)
                and value not in _QUERY_SETS
                and os.path.isfile(value)
            ):
                others[name] = in_encoding(value, reading.encoding)
    return reading, others


def resolve_settings(**options: Any) -> Settings:
    """The convention's settings, with the options that are not None laid over them."""
    given = checked(SettingOptions, options)
    if not 0 <= given.get("min_overlap", 0) <= 1:
        raise InputError(f"{hint('min_overlap')} is a share from 0 to 1")
    if "queries" in given:
        given["queries"] = _query_set(given["queries"])
    if "parent" in given:
        from evalkit.scoring.parents import parent_rule

        given["parent"] = parent_rule(given["parent"])
    convention = given.setdefault("convention", "default")
    return Settings(**defaults(SettingOptions) | dict(CONVENTIONS[convention].settings) | given)


def score_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `ScoreOptions` that are set, checked."""
    given = checked(ScoreOptions, options)
    if "human_qrels" in given:
        reason = f"does not go with prediction-powered scores; choose queries with {hint('queries')}"
        refuse_unused(given, ["groups", "weights"], reason)
    elif not given.get("ci"):
        refuse_unused(given, ["confidence_level"], f"is that of the intervals; add {hint('ci', True)}")
    return given


def option_files(options: Mapping[str, Any]) -> list[Any]:
    """The values of the options that may name a file, which is then neither a run nor a place for output."""
    return [options.get("queries"), options.get("parent"), options.get("model_qrels")]


def _query_set(queries: object) -> str | tuple[str, ...]:
    if isinstance(queries, str) and queries in _QUERY_SETS:
        return queries
    from evalkit.core.ids import id_text
    from evalkit.inputs.files import InputFile

    if isinstance(queries, str | os.PathLike) and queries != "-" and not os.path.exists(queries):
        raise InputError(f"the queries are judged, shared or a file of ids, and there is no file {queries}")
    if isinstance(queries, str | os.PathLike | InputFile):
        from evalkit.inputs.id_lists import read_id_list

        queries = read_id_list(queries)
    if not isinstance(queries, Iterable):
        raise InputError("the queries are judged, shared, a file or a list of ids")
    return tuple(dict.fromkeys(map(id_text, queries)))
