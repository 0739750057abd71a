"""Assessors' labels of items, from several qrels or from one table."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.categories import categories
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.integer_ids import integer_ids
from evalkit.core.model_marks import no_marks
from evalkit.core.options import among, checked, declared, hint, refuse_unused
from evalkit.inputs.numbers import is_number
from evalkit.inputs.options import QrelsReading, Reading
from evalkit.judging.label_options import LabelColumns, LabelOptions
from evalkit.judging.label_table import LabelTable, open_labels, require_one_scale
from evalkit.online.log import BLANKS, Log, is_text
from evalkit.online.numbering import number_ids


class Labels(NamedTuple):
    """A row for each label given. `codes` point into `values`; `words` has their names if they are not numbers.

    `queries` and `docs` have each row's ids, if there are any, and `clusters` the number of its query.
    """

    items: Ints
    assessors: Ints
    codes: Ints
    values: Floats
    words: list[str] | None
    names: list[str]
    queries: Ids | None
    docs: Ids | None
    clusters: Ints | None
    notices: list[str]
    are_sampled: bool = False
    judged_by: Ids | None = None


def read_labels(sources: Any, options: Mapping[str, Any]) -> Labels:
    """A list or dict has qrels or a list of labels for each assessor; anything else is a table."""
    options = checked(LabelOptions, options)
    words = Reading(**among(QrelsReading, options)).checked().grade_words()
    is_list = isinstance(sources, list | tuple) and not any(_is_record(source) for source in sources)
    if is_list and len(sources) > 1 and all(map(_is_column, sources)):
        if any(isinstance(each, tuple) for each in sources):
            raise InputError("a tuple may be one item's labels or one assessor's; give each assessor a list")
        sources, is_list = {str(number): labels for number, labels in enumerate(sources, 1)}, False
        options = {"assessor_columns": list(sources)} | options
    elif is_list and len(sources) == 1 and not (isinstance(sources[0], str) and os.path.isdir(sources[0])):
        sources, is_list = sources[0], False
    if is_list or (isinstance(sources, Mapping) and not all(map(_is_column, sources.values()))):
        refuse_unused(options, declared(LabelColumns), "names the columns of one table, not of several qrels")
        return _from_qrels(sources, options)
    if isinstance(sources, Mapping):
        indexes = [each.index for each in sources.values() if hasattr(each, "to_frame") and hasattr(each, "index")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InputError("the Series differ in their index; line them up, as pandas.concat(..., axis=1) does")
    columns = f"{hint('assessor')}, {hint('item')} and {hint('label')}"
    refuse_unused(options, ["qrels_columns"], f"is for qrels; name a table's columns with {columns}")
    table = open_labels(sources, options)
    return _from_table(table, words)._replace(are_sampled=table.is_sample)


def _is_record(source: Any) -> bool:
    return isinstance(source, Mapping) and not any(isinstance(value, Mapping) for value in source.values())


def _is_column(values: Any) -> bool:
    """A list of rows or records is qrels, and so is a Series by query and document."""
    if getattr(getattr(values, "index", None), "nlevels", 1) > 1:
        return False
    if isinstance(values, list | tuple):
        return not values or not all(isinstance(value, Mapping | list | tuple) for value in values)
    return getattr(values, "ndim", 0) == 1


def _from_qrels(sources: Any, options: dict[str, Any]) -> Labels:
    from evalkit.inputs.load import load_qrels
    from evalkit.inputs.run_names import name_runs
    from evalkit.scoring.sampled_qrels import is_sample

    named = name_runs(sources)
    if len(named) < 2:
        raise InputError("give the qrels of at least two assessors, or one table of all their labels")
    files = [os.path.realpath(each) for each in named.values() if isinstance(each, str | os.PathLike)]
    every = [load_qrels(source, **options).of_documents() for source in named.values()]
    notices = [notice for qrels in every for notice in qrels.notices]
    notices += ["one file is named twice, and counts as two assessors"] * (len(set(files)) < len(files))
    values, codes = np.unique(np.concatenate([qrels.grades for qrels in every]), return_inverse=True)
    sampled = [name for name, qrels in zip(named, every, strict=True) if is_sample(qrels)]
    if sampled and "grades" not in options:
        scale = hint("grades", ",".join(f"{grade:g}={grade:g}" for grade in values[::-1]))
        raise InputError(
            f"{samples(sampled)}: the grade -1 could mean that a document was not drawn for judging; "
            f"if so remove those rows, and if it is a label use {scale}"
        )
    queries = Ids.concatenate([qrels.row_queries() for qrels in every])
    docs = Ids.concatenate([qrels.docs for qrels in every])
    assessors = np.arange(len(every)).repeat([len(qrels) for qrels in every])
    items, clusters = _items(queries, docs)
    has_marks = any(qrels.judged_by for qrels in every)
    marks = Ids.concatenate([qrels.judged_by or no_marks(len(qrels)) for qrels in every]) if has_marks else None
    return Labels(items, assessors, codes, values, None, list(named), queries, docs, clusters, notices, judged_by=marks)


def _from_table(table: LabelTable, grades: Mapping[str, float]) -> Labels:
    log, item, query, label = table[:4]
    if (is_missing := _missing(log, label, grades)).all():
        raise InputError(f"{log.name}: {shown(label)} is empty in every row")
    if count := int(np.count_nonzero(is_missing)):
        first = log.place(int(is_missing.argmax()))
        log.notices.append(f"took {counted(count, 'empty or None label')} as not judged, first {first}")
        log.keep(~is_missing)
    judging, assessors = np.unique(table.assessors[~is_missing], return_inverse=True)
    names = [table.names[code] for code in judging]
    for name in filter(None, (item, query)):
        log.require_unspoiled(name)
    try:
        codes, values, words = _graded(log, label, grades) if grades else _typed(log, label)
    except InputError as error:
        if not table.is_guessed:
            raise
        fix = f"if not all of {samples(names, 10)} are assessors, name those that are with {hint('assessor_columns')}"
        raise InputError(f"{error}; {fix}") from None
    if table.is_guessed:
        require_one_scale(table._replace(assessors=assessors, names=names), codes)
    queries, docs = (None if name is None else log.ids(name) for name in (query, item))
    items, clusters = _items(queries, integer_ids(log.source_rows(np.arange(len(log)))) if docs is None else docs)
    _, first_rows, cells = np.unique(items * len(names) + assessors, return_index=True, return_inverse=True)
    if docs is not None and (differs := codes != codes[first_rows][cells]).any():
        row = int(differs.argmax())
        cause = f"gave {shown(docs[row])} another label in {log.place(int(first_rows[cells[row]]))}"
        raise log.error(row, f"{shown(names[assessors[row]])} {cause}")
    if repeats := len(log) - len(first_rows):
        log.notices.append(f"counted once {counted(repeats, 'label')} given again by the same assessor")
    rows = np.sort(first_rows)
    queries, docs = (None if ids is None else ids.take(rows) for ids in (queries, docs))
    clusters = None if clusters is None else clusters[rows]
    return Labels(items[rows], assessors[rows], codes[rows], values, words, names, queries, docs, clusters, log.notices)


def _missing(log: Log, name: str, grades: Mapping[str, float]) -> Bools:
    """A word that has a grade is a label, even if it is None."""
    codes, cells = categories(log.text(name, allow_empty=True))
    texts = [text.strip() for text in cells.to_pylist()]
    is_missing: Bools = np.array([text in (*BLANKS, "None") and text.casefold() not in grades for text in texts])[codes]
    return is_missing


def _graded(log: Log, name: str, grades: Mapping[str, float]) -> tuple[Ints, Floats, None]:
    codes, words = log.coded(name)
    for code, word in enumerate(words):
        if word.casefold() not in grades:
            raise log.error(int((codes == code).argmax()), f"{shown(word)} has no number in {hint('grades')}")
    values, places = np.unique([grades[word.casefold()] for word in words], return_inverse=True)
    return places[codes], values, None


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
    if not is_text(log.column(name)) or any(map(is_number, words)):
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
