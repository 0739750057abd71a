"""Read runs and put them in the order that scoring gives them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.options import among
from evalkit.core.run import Run
from evalkit.inputs.load import open_rows
from evalkit.runs.options import RankingOptions
from evalkit.scoring.order import ranked
from evalkit.scoring.prepare import prepare
from evalkit.scoring.settings import resolve_settings, split_options

R = TypeVar("R")


class RankedReader:
    """Reads each ranking down to `depth`. Of `options` it takes the `RankingOptions`."""

    def __init__(self, depth: int | None, options: Mapping[str, Any]) -> None:
        self._reading, others = split_options(among(RankingOptions, options))
        self._settings = resolve_settings(depth=depth, **others)
        queries = self._settings.queries
        if others.get("queries") is not None and isinstance(queries, str):
            raise InputError("here the queries are a file or list of ids")
        self._listed = None if isinstance(queries, str) else IdIndex(Ids.from_strings(queries))

    def map_blocks(self, function: Callable[[Run], R], run: Any) -> tuple[list[R], list[str]]:
        """`function` of ranked parts that together hold each query once and whole; and the run's notices."""
        source = open_rows(run, **self._reading.options())
        has_chunks = False

        def work(block: Run) -> tuple[R, list[str]]:
            nonlocal has_chunks
            if block.span_names:
                has_chunks = True
            return function(self._ranked(block)), [] if self._listed is None else block.queries.tolist()

        parts = source.map_blocks(work)
        if self._listed is not None:
            from evalkit.inputs.topics import refuse_respelled

            held = {query for _, queries in parts for query in queries}
            refuse_respelled(set(self._settings.queries), held, source.name)
        notices = list(source.notices)
        if has_chunks and self._settings.parent is None:
            notices.append(f"{source.name} ranks chunks; each document counts once, at its best chunk, with no span")
        return [result for result, _ in parts], notices

    def _ranked(self, block: Run) -> Run:
        settings = self._settings
        block = block if self._listed is None else block.select(self._listed.match(block.queries)[0])
        return ranked(prepare(block, settings), settings.ties, settings.depth, settings.precision)


def check_persistence(p: float) -> None:
    if not 0 < p < 1:
        raise InputError(f"the persistence p is above 0 and below 1; got {p:g}")
