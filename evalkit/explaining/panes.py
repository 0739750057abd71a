"""Lists of documents side by side in a terminal, with their texts wrapped."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from evalkit.core.escaping import printable
from evalkit.core.result_table import Cell, Table

_USUAL_WIDTH, _WIDEST_PANE, _NARROWEST_PANE = 120, 110, 24
_GAP = "   "


class Entry(NamedTuple):
    name: str
    facts: str
    title: str
    snippet: Sequence[tuple[str, bool]]


class Panes(Table):
    """In any other format it is its plain table. With `names`, the panes have headings and the entries have ranks."""

    def __init__(
        self,
        columns: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        names: Sequence[str],
        panes: Sequence[Sequence[Entry]],
        *,
        uses_bold: bool,
    ) -> None:
        super().__init__(columns, rows)
        self._names, self._panes, self._marked = names, panes, "\x1b[1m{}\x1b[0m" if uses_bold else "*{}*"

    def render(self, format: str = "table") -> str:
        if format != "table":
            return super().render(format)
        from shutil import get_terminal_size

        from wcwidth import ljust, wrap

        margin = max(len(str(len(self.rows))), 2) + 2 if self._names else 0
        room = get_terminal_size((_USUAL_WIDTH, 0)).columns - margin - len(_GAP) * (len(self._panes) - 1)
        width = min(max(room // len(self._panes), _NARROWEST_PANE), _WIDEST_PANE)

        def lines(rank: str, paragraphs: Sequence[Sequence[str]]) -> str:
            wrapped = (
                [line for text in side for line in wrap(text, width, break_on_hyphens=False)] for side in paragraphs
            )
            rows = (_GAP.join(ljust(line, width) for line in row) for row in zip_longest(*wrapped, fillvalue=""))
            return "\n".join(
                ((f"{rank}  " * (not at)).rjust(margin)[:margin] + row).rstrip() for at, row in enumerate(rows)
            )

        has_room = all(len(each.name) + len(each.facts) + 2 <= width for pane in self._panes for each in pane)
        blocks = [lines("", [[printable(name)] for name in self._names])] if self._names else []
        for rank, entries in enumerate(zip_longest(*self._panes), 1):
            blocks.append(lines(str(rank), [self._paragraphs(entry, has_room) if entry else [] for entry in entries]))
        return "\n\n".join(blocks)

    def _paragraphs(self, entry: Entry, has_room: bool) -> list[str]:
        """Only the marks may steer the terminal."""
        name, facts = printable(entry.name), printable(entry.facts)
        heading = [f"{name}  {facts}"] if has_room else [name, facts]
        text = "".join((self._marked if is_marked else "{}").format(printable(it)) for it, is_marked in entry.snippet)
        return [*heading, printable(" ".join(entry.title.split())), text.strip()]
