"""One block of LETOR or SVMlight lines as arrays: `grade [qid:query] number:value ... [# comment]`."""

import re
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Bytes, Floats, Ints, Keys
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids, gather
from evalkit.inputs.decimals import parse_decimals
from evalkit.inputs.text_fields import Block, Fields

_QID, _LOWER_CASE = (int.from_bytes(text, "little") for text in (b"qid:", b"   \0"))
# Quepid puts a semicolon between the id and the quoted query.
_DOC = re.compile(rb'#[ \t]*(?:doc_?id[ \t]*[=:][ \t]*)?(\S*)(?<!;(?= ")).*\n', re.IGNORECASE)
_LABELLED_DOC = re.compile(rb"#[ \t]*doc_?id[ \t]*[=:]", re.IGNORECASE)
_LAYOUT = "a line reads: grade qid:query number:value ..."


class Lines(NamedTuple):
    """A line with no `qid:` or no comment has an empty query or document.

    Line i has `counts[i]` of the `values`. Each is of feature `numbers[columns]`; with no `columns`, every line has
    all the `numbers`, in order.
    """

    lines: Ints
    grades: Floats
    queries: Ids
    docs: Ids
    docs_are_labelled: bool
    counts: Ints
    numbers: Ints
    values: Floats
    columns: Ints | None


class _Words:
    """Every field of lines that differ in length."""

    def __init__(self, block: Block) -> None:
        fields = Fields(block, width=-1)
        self.block, self.lines = block, fields.lines
        self.offsets, self.starts, self.ends = fields.every_field()

    def span(self, starts: Ints, ends: Ints) -> Ids:
        return Ids(self.block.data, starts, ends - starts)

    def refusal(self, word: int, cause: str) -> InputError:
        line = self.lines[self.offsets.searchsorted(word, "right") - 1]
        return InputError(f"{self.block.name}, line {line}: {shown(self.span(self.starts, self.ends)[word])} {cause}")


def parse_lines(block: Block) -> Lines | None:
    """None if the block holds only comments and blank lines."""
    returns = (block.text == ord("\r")).nonzero()[0]
    if len(lone := returns[(block.text[returns + 1] != ord("\n")) & (block.text[returns + 1] != ord("\r"))]):
        # The first comment would run on to the end of the file.
        raise InputError(f"{block.name}, line {block.line_at(lone[0])}: ends in a lone CR; save it with LF or CRLF")
    comment_lines, comments = _cut_comments(block)
    words = _Words(block)
    if not len(words.lines):
        return None
    first = words.offsets[:-1]
    grades = parse_decimals(words.span(words.starts[first], words.ends[first]))
    if (is_bad := ~np.isfinite(grades)).any():
        raise words.refusal(first[is_bad.argmax()], f"is not a grade; {_LAYOUT}")

    second = np.minimum(first + 1, words.offsets[1:] - 1)
    heads = gather(block.data, words.starts[second], 1)[:, 0]
    has_query = (heads & 0xFFFFFFFF | _LOWER_CASE) == _QID
    queries = words.span(np.where(has_query, words.starts[second] + 4, words.ends[second]), words.ends[second])
    if (is_bad := has_query & (queries.lengths == 0)).any():
        raise words.refusal(second[is_bad.argmax()], "names no query")

    is_feature = np.ones(len(words.starts), bool)
    is_feature[first] = is_feature[second[has_query]] = False
    counts = segments.sizes_of(words.offsets) - 1 - has_query
    docs, are_labelled = _documents(block, words.lines, comment_lines, comments)
    return Lines(
        words.lines, grades, queries.compact(), docs, are_labelled, counts, *_matrix(words, is_feature, counts)
    )


def _cut_comments(block: Block) -> tuple[Ints, bytes]:
    """Blank the comments, and return their lines and their text, each with its newline."""
    text = block.text
    marks = (text == ord("#")).nonzero()[0]
    if not len(marks):
        return marks, b""
    newlines = (text == ord("\n")).nonzero()[0]
    lines, first = np.unique(newlines.searchsorted(marks), return_index=True)
    places = segments.ranges(marks[first], newlines[lines] + 1 - marks[first])
    comments = text[places].tobytes()
    text[places] = ord(" ")
    text[newlines] = ord("\n")
    return lines + block.first_line - 1, comments


def _documents(block: Block, lines: Ints, comment_lines: Ints, comments: bytes) -> tuple[Ids, bool]:
    try:
        texts = b"\n".join([*_DOC.findall(comments), b""]).decode().split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{block.name}: a comment is not UTF-8; save the file as UTF-8") from None
    places = comment_lines.searchsorted(lines)
    places[np.append(comment_lines, 0)[places] != lines] = len(comment_lines)
    return Ids.from_strings(texts).take(places), bool(_LABELLED_DOC.search(comments))


def _matrix(words: _Words, is_feature: Bools, counts: Ints) -> tuple[Ints, Floats, Ints | None]:
    starts, ends = words.starts[is_feature], words.ends[is_feature]
    if not len(starts):
        return starts, np.zeros(0), starts

    def check(is_good: Bools, cause: str) -> None:
        if not is_good.all():
            raise words.refusal(is_feature.nonzero()[0][is_good.argmin()], cause)

    heads, colons = _heads(words.block.data, starts)
    if len(longer := (colons == 8).nonzero()[0]):
        colons[longer] += _heads(words.block.data, starts[longer] + 8)[1]
    is_found = colons < 16
    is_dense = counts.min() == counts.max() and colons.max() < 8
    is_dense = is_dense and bool((heads.reshape(len(counts), -1) == heads[: counts[0]]).all())
    colons += starts
    check((colons < ends) & is_found, f"is not number:value; {_LAYOUT}")
    values = parse_decimals(words.span(colons + 1, ends))
    check(np.isfinite(values), "has no finite value; write a decimal point, and fill in what is missing")

    # Where all lines spell the same numbers, the first speaks for the others.
    spelt = counts[0] if is_dense else len(starts)
    given = parse_decimals(words.span(starts[:spelt], colons[:spelt]))
    check((given >= 0) & (given < 1e15) & (given == np.floor(given)), f"has no feature number; {_LAYOUT}")
    numbers, columns = _distinct(given.astype(np.int64))
    cells = columns if is_dense else columns + (np.arange(len(counts)) * len(numbers)).repeat(counts)
    is_rising = (cells[1:] > cells[:-1]).all()
    if not is_rising:
        is_first = np.zeros(len(cells), bool)
        is_first[np.unique(cells, return_index=True)[1]] = True
        check(is_first, "gives a feature for the second time")
    if is_dense and not is_rising:
        values = values.reshape(len(counts), -1)[:, columns.argsort()].ravel()
    return numbers, values, None if is_dense else columns


def _heads(data: Bytes, starts: Ints) -> tuple[Keys, Ints]:
    """Of the eight bytes at each start, those before the first colon, and how many they are."""
    heads = gather(data, starts, 1).ravel()
    is_colon = (heads.view(np.uint8) == ord(":")).view("<u8")
    before = (is_colon - 1) & ~is_colon
    heads &= before
    return heads, (np.bitwise_count(before) >> 3).astype(np.int64)


def _distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse, but with no sort where the numbers are small."""
    if numbers.max() > len(numbers):
        return np.unique(numbers, return_inverse=True)
    is_used = np.bincount(numbers) > 0
    return is_used.nonzero()[0], (is_used.cumsum(dtype=np.int32) - 1).take(numbers)
