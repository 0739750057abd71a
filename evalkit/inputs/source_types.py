"""What a run or qrels may be given as, for editors and type checkers."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, TypeAlias

from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.files import InputFile


class Frame(Protocol):
    """A table of pandas, Polars, Arrow, DuckDB or Spark."""

    @property
    def columns(self) -> Any: ...


class ArrowStream(Protocol):
    @property
    def __arrow_c_stream__(self) -> Any: ...


class Dataset(Protocol):
    """A collection of ir_datasets."""

    def has_qrels(self) -> bool: ...


class OpenedRun(Protocol):
    """What `load_run`, `top_k`, `search` and `fuse` return."""

    def load(self) -> Run: ...


# Rows, matrices and pairs of matrices are iterables.
Source: TypeAlias = str | PathLike[str] | Mapping[Any, Any] | Iterable[Any] | Frame | ArrowStream | InputFile
RunSource: TypeAlias = Source | OpenedRun
# Files, folders, patterns or runs in memory, or `{name: run}`.
Runs: TypeAlias = str | PathLike[str] | Iterable[Any]
QrelsSource: TypeAlias = Source | Qrels | Dataset
