"""Lines of `id<TAB>text` with no header and no quoting, as MS MARCO has them.

In a file with no header, a line is an id, a tab and a text. Further tabs belong to the text, unless every line has the
same number of them. In that case they separate columns, which are numbered from 1.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.arrow_buffers import from_numpy
from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile
from evalkit.inputs.lines import decoded, line_blocks
from evalkit.inputs.table import InputTable, Rows

_SPACES = " \t\r\u00a0\ufeff"


class TabbedTexts(InputTable):
    has_header = False
    separator = "\t"

    def __init__(self, file: InputFile, first_line_tabs: int) -> None:
        import pyarrow.compute as pc

        self._file, self.name = file, file.name
        counts = (pc.count_substring(self._lines(*each)[0], "\t") for each in line_blocks(file))
        is_even = first_line_tabs > 1 and all(set(pc.unique(each).to_pylist()) <= {first_line_tabs} for each in counts)
        super().__init__(file.name, [str(number + 1) for number in range(first_line_tabs + 1 if is_even else 2)])

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        for block, line in line_blocks(self._file):
            yield partial(self._parse, columns, block, line)

    def _parse(self, columns: Sequence[str], block: bytes, first_line: int) -> Rows:
        import pyarrow
        import pyarrow.compute as pc

        lines, numbers = self._lines(block, first_line)
        cells = pc.split_pattern(lines, "\t", max_splits=len(self.names) - 1)
        if len(short := (np.diff(np.from_dlpack(cells.offsets)) < len(self.names)).nonzero()[0]):
            raise InputError(f"{self.name}, line {numbers[short[0]]}: needs an id and a text, with a tab between them")
        places = {name: np.arange(int(name) - 1, len(cells.values), len(self.names)) for name in columns}
        texts = {name: pc.utf8_trim(cells.values.take(from_numpy(each)), _SPACES) for name, each in places.items()}
        return Rows(self.name, {name: pyarrow.chunked_array([each]) for name, each in texts.items()}, numbers)

    def _lines(self, block: bytes, first_line: int) -> tuple[Any, Ints]:
        """Those that are neither blank nor a comment, with their numbers."""
        import pyarrow
        import pyarrow.compute as pc

        if not block.isascii():
            decoded(block, self.name, first_line)
        buffers = [None, pyarrow.py_buffer(np.array([0, len(block)], np.int64)), pyarrow.py_buffer(block)]
        whole = pyarrow.Array.from_buffers(pyarrow.large_string(), 1, buffers)
        lines = pc.split_pattern(whole, "\n").values
        kept = pc.indices_nonzero(pc.invert(pc.match_substring_regex(lines, f"^(?:[{_SPACES}]*$|# |#[^\t]*$)")))
        return lines.take(kept), np.from_dlpack(kept).astype(np.int64) + first_line
