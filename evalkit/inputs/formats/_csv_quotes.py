"""Where the rows of CSV text end, given that a quoted cell may hold line breaks."""

import numpy as np

from evalkit.core.arrays import Bools, Ints

_NEWLINE, _QUOTE = b'\n"'


class Quotes:
    """The quoted stretches of text that starts at a row's start and ends with a newline.

    An even run of quotes changes nothing. An odd run closes a quoted cell; outside one, it opens one at a cell's start
    and is plain text elsewhere.
    """

    def __init__(self, content: bytes, separator: str) -> None:
        self._text = text = np.frombuffer(content, np.uint8)
        is_quote = np.concatenate([[False], text == _QUOTE])
        starts, stops = (is_quote[1:] != is_quote[:-1]).nonzero()[0].reshape(-1, 2).T
        is_odd = (stops - starts) & 1 == 1
        self._places, self._stops = starts[is_odd], stops[is_odd]
        before = text[self._places - 1]
        can_open = (before == ord(separator)) | (before == _NEWLINE)
        count = np.arange(1, len(can_open) + 1)
        since_closed = count - np.maximum.accumulate(np.where(can_open, 0, count))
        self._is_open: Bools = np.concatenate([[False], since_closed & 1 == 1])
        self._separator = separator

    def row_ends(self) -> Ints:
        """The newlines that are outside quotes."""
        newlines: Ints = (self._text == _NEWLINE).nonzero()[0]
        is_outside: Bools = ~self._is_open[self._places.searchsorted(newlines)]
        return newlines[is_outside]

    def unclosed(self) -> int | None:
        """The place of a quote that is still open at the end."""
        return int(self._places[-1]) if self._is_open[-1] else None

    def overrun(self) -> int | None:
        """The place of the first opening quote whose cell goes on after the closing one."""
        after = self._text[self._stops]
        is_wrong = self._is_open[:-1] & ~np.isin(after, list(f"\r\n {self._separator}".encode()))
        spaced = (self._is_open[:-1] & (after == ord(" "))).nonzero()[0]
        if self._separator != " " and len(spaced):
            visible = (self._text != ord(" ")).nonzero()[0]
            following = self._text[visible[visible.searchsorted(self._stops[spaced])]]
            is_wrong[spaced] = ~np.isin(following, list(f"\r\n{self._separator}".encode()))
        return int(self._places[is_wrong.argmax() - 1]) if is_wrong.any() else None
