"""LETOR and SVMlight files: dense or sparse, with `qid:` or with LightGBM's file of group sizes."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.feature_rows import FeatureRows, numbered
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.letor_lines import Lines, parse_lines
from evalkit.inputs.output import PathLike, group_files, open_output
from evalkit.inputs.text_fields import read_blocks

_CELLS_AT_ONCE = 1 << 17
_NAMES_LINE = b"# features: "
_FIRST_ROW = re.compile(rb"^[ \t]*[-+.\d]+[ \t]+(qid:\S+(\s*$|\s+#|[ \t]+\d+:)|\d+:[-+.\deE]+(\s*$|\s+(#|\d+:)))", re.I)


def read_letor_grades(file: InputFile) -> FeatureRows:
    """The rows without their features. RankLib's judgments have none."""
    return _read(file, None, with_features=False)


def read_letor(source: PathLike | InputFile, *, group_sizes: PathLike | None = None) -> FeatureRows:
    """Read lines of `grade qid:query number:value ... #docid = document`.

    Lines with no `qid:` need `group_sizes`, a file of each query's rows; `FILE.query` or `FILE.group` is found
    unasked. A document with no id goes by its place in its query, from 1.
    """
    return _read(as_input_file(source), group_sizes, with_features=True)


def _read(file: InputFile, group_sizes: PathLike | None, with_features: bool) -> FeatureRows:
    parts = [part for part in map_ahead(parse_lines, read_blocks(file)) if part is not None]
    if not parts:
        raise InputError(f"{file.name}: there are no rows")
    lines = np.concatenate([part.lines for part in parts])
    grades = np.concatenate([part.grades for part in parts])
    query_ids = Ids.concatenate([part.queries for part in parts])
    queries = _queries(file, query_ids, lines, group_sizes)
    docs = Ids.concatenate([part.docs for part in parts])
    docs_are_labelled = any(part.docs_are_labelled for part in parts)
    if not with_features:
        rows = FeatureRows.from_arrays(
            np.zeros((len(lines), 1)), grades, queries, docs=docs, lines=lines, name=file.name
        )
        return _with_usable_docs(rows, docs_are_labelled)
    numbers = segments.distinct(np.concatenate([part.numbers for part in parts]))
    names = _header_names(file, numbers)
    numbers = np.arange(1, len(names) + 1) if names else numbers
    sparse = sum(len(part.values) for part in parts) < len(lines) * len(numbers)
    features = _compressed(parts, numbers) if sparse else _stacked(parts, len(numbers))
    names = names or list(map(str, numbers.tolist()))
    rows = FeatureRows.from_arrays(features, grades, queries, docs=docs, names=names, lines=lines, name=file.name)
    rows = rows.replace(sparse=sparse, has_query_ids=queries is query_ids, files=(file.name, group_sizes))
    return _with_usable_docs(rows, docs_are_labelled)


def load_letor(source: Any, name: str = "features") -> FeatureRows:
    """From a path, a tuple of (features, grades, queries), or rows that are loaded. `name` is the tuple's."""
    if isinstance(source, FeatureRows):
        return source
    if isinstance(source, str | os.PathLike | InputFile):
        return read_letor(source)
    if isinstance(source, tuple) and len(source) == 3:
        return FeatureRows.from_arrays(*source, name=name)
    raise InputError(f"expected a LETOR file or a tuple (features, grades, queries), not {type(source).__name__}")


def input_files(*sources: Any) -> list[object]:
    """What no output may replace: these sources, those in lists, and the files that loaded rows came from."""
    each = [part for source in sources for part in (source if isinstance(source, list) else [source])]
    return [file for part in each for file in (part.files if isinstance(part, FeatureRows) else [part])]


def is_letor(file: InputFile) -> bool:
    """Whether the first line that holds data is a LETOR or SVMlight row."""
    with file.open() as stream:
        lines = (line for line in stream.read(1 << 17).splitlines() if line.strip()[:1] not in (b"", b"#"))
        return bool(_FIRST_ROW.match(next(lines, b"")))


def write_letor(rows: FeatureRows, path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    """Write dense rows that read back exactly. Features' names, if they have any, go in a comment on the first line."""
    from evalkit.core.arrow_buffers import from_numpy
    from evalkit.inputs.formats._writing import joined, joined_within, unusual_rows, write_text

    for ids, barred in ((rows.queries, r"[\s#]"), (rows.docs, r"\s")):
        if unfit := [text for text in ids.take(unusual_rows(ids)) if not text or re.search(barred, text)]:
            raise InputError(f"a LETOR file cannot hold these ids: {samples(unfit)}")
    has_names = not all(name.isdecimal() for name in rows.names)
    numbers = numbered(len(rows.names)) if has_names else rows.names
    labels = Ids.from_strings([f" {number}:" for number in numbers]).to_arrow()

    def lines(start: int) -> Any:
        part = slice(start, start + step)
        count, width = rows.features[part].shape
        named = labels.take(from_numpy(np.tile(np.arange(width), count)))
        cells = joined([named, rows.features[part].astype(np.float64).ravel()])
        features = joined_within(cells, np.arange(count + 1) * width, "")
        query, doc = queries.take(part).to_arrow(), rows.docs.take(part).to_arrow()
        return joined([rows.grades[part], " qid:", query, features, " #docid = ", doc, "\n"])

    queries, step = rows.row_queries(), _CELLS_AT_ONCE // (len(numbers) + 1) + 1
    with open_output(path, force=force, inputs=inputs) as file:
        if has_names:
            file.write(_NAMES_LINE + json.dumps(rows.names).encode() + b"\n")
        write_text(file, range(0, len(rows), step), lines)


def _stacked(parts: list[Lines], width: int) -> Floats:
    """Of lines that have every feature. Empties `parts` as it goes, so that the values are not held twice."""
    ends = np.cumsum([len(part.lines) for part in parts])
    features = np.empty((ends[-1], width))
    blocks = np.split(features, ends[:-1])

    def fill(pair: tuple[Floats, Lines]) -> None:
        block, part = pair
        if part.columns is None:
            block[:] = part.values.reshape(block.shape)
        else:
            np.put_along_axis(block, part.columns.reshape(block.shape), part.values.reshape(block.shape), axis=1)

    list(map_ahead(fill, ((blocks.pop(), parts.pop()) for _ in range(len(parts)))))
    return features


def _compressed(parts: list[Lines], numbers: Ints) -> Any:
    from scipy.sparse import csr_array

    offsets = segments.offsets_of(np.concatenate([part.counts for part in parts]))
    index = np.int32 if offsets[-1] < 2**31 else np.int64

    def columns(part: Lines) -> Ints:
        places: Ints = numbers.searchsorted(part.numbers).astype(index)
        return np.tile(places, len(part.lines)) if part.columns is None else places.take(part.columns)

    cells = np.concatenate([part.values for part in parts]), np.concatenate(list(map_ahead(columns, parts)))
    return csr_array((*cells, offsets.astype(index)), shape=(len(offsets) - 1, len(numbers)))


def _header_names(file: InputFile, numbers: Ints) -> Sequence[str]:
    with file.open() as stream:
        line = stream.readline(1 << 20)
    if not line.startswith(_NAMES_LINE + b'["'):
        return ()
    try:
        names = [str(name) for name in json.loads(line.removeprefix(_NAMES_LINE))]
    except (ValueError, RecursionError):
        raise InputError(f"{file.name}, line 1: the features' names are not a JSON list") from None
    if len(unnamed := numbers[(numbers < 1) | (numbers > len(names))]):
        raise InputError(f"{file.name}: line 1 names features 1 to {len(names)}, but there is a feature {unnamed[0]}")
    return names


def _queries(file: InputFile, given: Ids, lines: Ints, groups: PathLike | None) -> Ids:
    if given.lengths.any():
        if not given.lengths.all():
            raise InputError(
                f"{file.name}, line {lines[given.lengths.argmin()]}: no qid:, although other lines have it"
            )
        if groups is not None:
            raise InputError(f"{file.name} has qid: on its lines, so it takes no group file")
        return given
    beside = group_files(file.name)
    groups = groups or next(filter(os.path.isfile, beside), None)
    if groups is None:
        raise InputError(f"{file.name}: the lines have no qid:, and there is no file of group sizes {beside[-2]}")
    sizes = _group_sizes(InputFile(groups))
    if sum(sizes) != len(lines):
        raise InputError(f"{groups}: the groups add up to {sum(sizes):,} rows, but {file.name} has {len(lines):,}")
    return Ids.from_strings(range(1, len(sizes) + 1)).take(np.arange(len(sizes)).repeat(sizes))


def _group_sizes(file: InputFile) -> list[int]:
    sizes = []
    with file.open() as stream:
        for line, text in enumerate(stream.read().splitlines(), 1):
            for word in text.split():
                if not word.isdigit() or len(word) > 18:
                    cause = f"{shown(word.decode(errors='replace'))} is not a number of rows"
                    raise InputError(f"{file.name}, line {line}: {cause}")
                sizes.append(int(word))
    return sizes


def _with_usable_docs(rows: FeatureRows, are_labelled: bool) -> FeatureRows:
    """A bare comment's first word is the document's id only if that tells each query's documents apart."""
    has_id = rows.docs.lengths > 0
    if has_id.all() and (are_labelled or rows.repeats() is None):
        return rows
    if has_id.any():
        cause = "the comments do not give every document an id of its own, so each goes by its place in its query"
        rows = rows.replace(notices=[f"{rows.name}: {cause}"])
    return rows.with_places_as_docs()
