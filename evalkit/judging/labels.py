"""Assessors' labels of items, from several qrels or from one table."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.ids import Ids
from evalkit.inputs.roles import find_column, usual_names
from evalkit.inputs.table_reader import open_table
from evalkit.online.log import Log, blank_cells, column_for, is_text, optional_column_for
from evalkit.online.metrics import listed
from evalkit.online.numbering import number_ids


class Labels(NamedTuple):
    """A row for each label given. `codes` point into `values`; `words` has their names if they are not numbers.

    `queries` and `docs` have each row's ids, and `clusters` the number of its query.
    """

    items: Ints
    assessors: Ints
    codes: Ints
    values: Floats
    words: list[str] | None
    names: list[str]
    queries: Ids | None
    docs: Ids
    clusters: Ints | None
    notices: list[str]


def read_labels(
    sources: Any, assessor: str | None = None, item: str | None = None, label: str | None = None, **options: Any
) -> Labels:
    """A list or dict of qrels has one for each assessor; anything else is a table."""
    is_list = isinstance(sources, list | tuple) and not any(_is_record(source) for source in sources)
    if is_list and len(sources) == 1 and not (isinstance(sources[0], str) and os.path.isdir(sources[0])):
        sources, is_list = sources[0], False
    is_named = isinstance(sources, Mapping) and not all(map(_is_column, sources.values()))
    if not (is_list or is_named):
        encoding = options.pop("encoding", None)
        if options:
            raise InputError(
                "reading options are for qrels; name a table's columns with --assessor, --item and --label"
            )
        return _from_table(sources, assessor, item, label, encoding)
    if (assessor, item, label) != (None, None, None):
        raise InputError("--assessor, --item and --label name the columns of one table, not of several qrels")
    return _from_qrels(sources, options)


def _is_record(source: Any) -> bool:
    return isinstance(source, Mapping) and not any(isinstance(value, Mapping) for value in source.values())


def _is_column(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1


def _from_qrels(sources: Any, options: dict[str, Any]) -> Labels:
    from evalkit.inputs.load import load_qrels
    from evalkit.inputs.run_names import name_runs

    named = name_runs(sources)
    if len(named) < 2:
        raise InputError("give the qrels of at least two assessors, or one table of all their labels")
    files = [os.path.realpath(each) for each in named.values() if isinstance(each, str | os.PathLike)]
    every = [load_qrels(source, **options) for source in named.values()]
    notices = [notice for qrels in every for notice in qrels.notices]
    notices += ["one file is named twice, and counts as two assessors"] * (len(set(files)) < len(files))
    queries = Ids.concatenate([qrels.queries.take(segments.segment_of(qrels.offsets)) for qrels in every])
    docs = Ids.concatenate([qrels.docs for qrels in every])
    values, codes = np.unique(np.concatenate([qrels.grades for qrels in every]), return_inverse=True)
    assessors = np.arange(len(every)).repeat([len(qrels) for qrels in every])
    items, clusters = _items(queries, docs)
    return Labels(items, assessors, codes, values, None, list(named), queries, docs, clusters, notices)


def _from_table(source: Any, assessor: str | None, item: str | None, label: str | None, encoding: str | None) -> Labels:
    expected = [*listed(assessor), *listed(item), *listed(label), *usual_names("assessor", "doc", "grade")]
    sheet = open_table(source, expect=expected, name="the labels", encoding=encoding)
    if (assessor := optional_column_for(sheet, "assessor", assessor)) is None:
        fix = "name the --assessor column of a table with a row per label, or give a qrels file for each assessor"
        raise InputError(f"{sheet.name}: no assessor column among {samples(sheet.names, 10)}; {fix}")
    rest = [name for name in sheet.names if name != assessor]
    item = column_for(sheet, "item", item) if item else find_column(rest, "doc", sheet.name, "--item")
    label = column_for(sheet, "label", label) if label else find_column(rest, "grade", sheet.name, "--label")
    if item is None or label is None:
        role = "item" if item is None else "label"
        raise InputError(f"{sheet.name}: no {role} column among {samples(sheet.names, 10)}; name it with --{role}")
    if len({assessor, item, label}) < 3:
        raise InputError(f"{sheet.name}: name three different columns with --assessor, --item and --label")
    query = find_column([name for name in rest if name not in (item, label)], "query", sheet.name)
    log = Log(sheet, [assessor, item, *listed(query)], [label])
    if (is_blank := blank_cells(log.column(label))) is not None:
        if is_blank.all():
            raise InputError(f"{log.name}: {shown(label)} is empty in every row")
        count, first = counted(int(np.count_nonzero(is_blank)), "row"), log.place(int(is_blank.argmax()))
        log.notices.append(f"took {count} with no {shown(label)} as not judged, first {first}")
        log.keep(~is_blank)
    for name in (item, *listed(query)):
        log.require_unspoiled(name)
    codes, values, words = _typed(log, label)
    assessors, names = log.coded(assessor, None)
    queries, docs = None if query is None else log.ids(query), log.ids(item)
    items, clusters = _items(queries, docs)
    _, first_rows, cells = np.unique(items * len(names) + assessors, return_index=True, return_inverse=True)
    if (differs := codes != codes[first_rows][cells]).any():
        row = int(differs.argmax())
        cause = f"gave {shown(docs[row])} another label in {log.place(int(first_rows[cells[row]]))}"
        raise log.error(row, f"{shown(names[assessors[row]])} {cause}")
    if repeats := len(log) - len(first_rows):
        log.notices.append(f"counted once {counted(repeats, 'label')} given again by the same assessor")
    rows = np.sort(first_rows)
    return Labels(
        items[rows],
        assessors[rows].astype(np.int64),
        codes[rows],
        values,
        words,
        names,
        None if queries is None else queries.take(rows),
        docs.take(rows),
        None if clusters is None else clusters[rows],
        log.notices,
    )


def _typed(log: Log, name: str) -> tuple[Ints, Floats, list[str] | None]:
    """Numbers or yes and no if all labels are, and words if none is a number."""
    try:
        numbers = log.optional_values(name)
        if not np.isnan(numbers).any():
            values, codes = np.unique(numbers, return_inverse=True)
            return codes, values, None
        problem = log.error(row := int(np.isnan(numbers).argmax()), f"{shown(log.cell(name, row))} is not a number")
    except InputError as error:
        problem = error
    codes, words = log.coded(name)
    if not is_text(log.column(name)) or any(
        word.lstrip("-").replace(",", "").replace(".", "").isdecimal() for word in words
    ):
        raise problem
    return codes.astype(np.int64), np.arange(len(words), dtype=np.float64), words


def _items(queries: Ids | None, docs: Ids) -> tuple[Ints, Ints | None]:
    """Each row's item and query, numbered from 0."""
    import pyarrow

    items, *rest = (number_ids(pyarrow.chunked_array([ids.to_arrow()])) for ids in (docs, queries) if ids is not None)
    if not rest:
        return items.per_row(), None
    clusters = rest[0].per_row()
    return np.unique(clusters * items.size + items.per_row(), return_inverse=True)[1], clusters
