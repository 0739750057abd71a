"""The files of trec_eval's command line, read as it reads them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from evalkit.core.qrels import Qrels
from evalkit.core.stream import RunStream
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats import trec
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.rows.table_qrels import table_qrels
from evalkit.inputs.rows.table_run import TableRun
from evalkit.inputs.table import InputTable, Rows

# What each of -R's formats holds, in the registry's words.
QRELS_KINDS = {"qrels": "plain", "qrels_jg": "groups", "prefs": "preferences", "qrels_prefs": "preferences"}

_ZSCORES = trec.Layout("a file of means (query measure mean deviation)", 4)


class _Run(TableRun):
    """Nothing is recognised, and the scores decide whatever the ranks and tags say."""

    def _roles_of(self, table: InputTable, chosen: dict[str, str]) -> Roles:
        return Roles(("1",), ("3",), "5")


class RunFile(trec.TrecTable):
    """Keeps the tag of the last line, which trec_eval prints as `runid`."""

    def __init__(self, path: str) -> None:
        super().__init__(InputFile(path), trec.RUN._replace(ignores_extra=True))
        self._last_tags: dict[int, str] = {}

    @property
    def tag(self) -> str:
        """Known once the run has been read."""
        return self._last_tags[max(self._last_tags)]

    def open(self) -> RunStream:
        return _Run(self, Reading(rank_by="score"))

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        return (partial(self._noting_tag, piece) for piece in super().pieces(columns))

    def _noting_tag(self, piece: Callable[[], Rows]) -> Rows:
        if len(rows := piece()):
            self._last_tags[int(rows.row_numbers[-1])] = rows.ids("6")[-1]
        return rows


def read_judgments(source: str, format: str) -> Qrels:
    grouped = format != "qrels"
    if is_dataset(source):
        return load_qrels(source, grouped=grouped)
    if format == "prefs":
        layout, roles = trec.PREFERENCES, Roles(("1",), ("4",), "5", group="2", subgroup="3")
    else:
        layout, roles = trec.QRELS, Roles(("1",), ("3",), "4", group="2" if grouped else None)
    qrels = table_qrels(trec.TrecTable(InputFile(source), layout), roles, {})
    if QRELS_KINDS[format] != "preferences" and ((whole := np.trunc(qrels.grades)) != qrels.grades).any():
        notice = f"{qrels.name}: grades are cut to whole numbers, as trec_eval does; evalkit score keeps them"
        qrels = qrels.replace(values=whole, notices=[*qrels.notices, notice])
    return qrels.checked(grouped)


def read_means(path: str) -> dict[tuple[str, str], tuple[float, float]]:
    """For -Z: the mean and the standard deviation of each query and measure."""
    table = trec.TrecTable(InputFile(path), _ZSCORES)
    means: dict[tuple[str, str], tuple[float, float]] = {}
    for piece in table.pieces(table.names):
        rows = piece()
        numbers = rows.numbers("3", what="the mean").tolist(), rows.numbers("4", what="the deviation").tolist()
        means.update(zip(zip(rows.ids("1"), rows.ids("2"), strict=True), zip(*numbers, strict=True), strict=True))
    return means
