"""Rows for a classifier: a label, and a text or a vector."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.arrow_buffers import is_empty
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.options import hint
from evalkit.inputs.column_names import find_column, key, named_column, names_an_id, usual_names
from evalkit.inputs.numbers import count_kinds, ungrouped
from evalkit.inputs.table_reader import Rows
from evalkit.learning.classifying.labelled_sources import open_rows

_NUMBER = ungrouped(".")
_VECTOR = rf"(?i)^[(\[]?\s*{_NUMBER}((\s*[,;]\s*|\s+){_NUMBER})+\s*[)\]]?$"
_WHOLE = r"^\d+$"
_NO_LABEL = ("", "?")
# How R, pandas and databases write a missing value. In the training rows these are classes like any other.
_MISSING = {"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None"}
_INDEX_NAMES = set(map(key, ("index", "idx", "row", "row_id", "row_number", "level_0", "__index_level_0__")))
# In fewer rows, a feature may well count up.
_COUNTING_ROWS = 10


class Labelled(NamedTuple):
    """`values` is a matrix, or for texts an Arrow array of large strings. A row with no label has None.

    `columns` are those that the values came from, and `label` the labels' column; `width` counts all the columns of a
    table with no header, and is None for one that has a header.
    """

    name: str
    ids: list[str]
    labels: list[str | None]
    values: Any
    columns: tuple[str, ...] = ()
    label: str | None = None
    width: int | None = None
    notices: tuple[str, ...] = ()

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)


def read_training(source: Any, label: str | None = None, columns: Sequence[str] | None = None) -> Labelled:
    """Find the label, and the text or vector to learn from.

    The label is the column with one of the usual names. Otherwise it is the only column of words among numbers, or the
    shorter of two columns. A text is the title and body, or else all other columns if they hold text. A vector is all
    other columns if they hold numbers, or one cell with a list such as `[2, 9, 3]` or `2 9 3`. A column holds numbers
    if most of its cells do, and any other cell in it is then refused.

    An id is not learnt from. It is the column `id`, or one such as `sample_id` or `No.` that differs in every row.
    """
    rows, has_header = open_rows(source, "the training rows", [label, *(columns or ())])
    id_column = _id_column(rows)
    names = [name for name in rows.names if name != id_column and not _is_serial(rows, name, has_header)]
    if label:
        label = named_column(rows.names, label, rows.name)
    else:
        label = _label_column(rows, names, has_header)
        if not has_header:
            _refuse_possible_header(rows, label)
    others = [name for name in names if name != label]
    notices = []
    ids = [name for name in rows.names if name not in (*names, label) and (names_an_id(name) or not has_header)]
    if not columns and any(key(name) != "id" for name in ids):
        notices.append(f"{rows.name}: column {samples(ids)} is taken for an id; learn from it with {hint('columns')}")
    if columns:
        others = [named_column([name for name in rows.names if name != label], name, rows.name) for name in columns]
    elif texts := [
        name for name in others if key(name) in usual_names("title", "text") and not _is_numeric(rows, name)
    ]:
        if unused := [name for name in others if name not in texts]:
            notices.append(
                f"{rows.name}: learnt from {samples(texts)}, not {samples(unused, 8)}; choose with {hint('columns')}"
            )
        others = texts
    if not columns and 0 < len(copies := [name for name in others if _restates(rows, name, label)]) < len(others):
        notices.append(f"{rows.name}: not learnt from {samples(copies)}, which only restates {shown(label)}")
        others = [name for name in others if name not in copies]
    if not others:
        raise InputError(f"{rows.name}: a row needs a label and a text or numbers; found only one column")
    labels = _labels(rows, label)
    if None in labels:
        raise rows.error(labels.index(None), "a training row has no label")
    numeric = [name for name in others if _is_numeric(rows, name)]
    if 0 < len(numeric) < len(others):
        kinds = f"numbers ({samples(numeric)}) and texts ({samples(name for name in others if name not in numeric)})"
        raise InputError(f"{rows.name} has both {kinds}; choose one kind with {hint('columns')}")
    values = _vectors(rows, others) if numeric else _texts(rows, others)
    width = None if has_header else len(rows.names)
    return Labelled(rows.name, _ids(rows), labels, values, tuple(others), label, width, tuple(notices))


def read_test(source: Any, train: Labelled) -> Labelled:
    """Read the rows to classify as the training rows were read.

    The test file's columns are found by the training file's names, or by their places where either has no header. A
    test row whose label is empty or `?` is classified but not scored. So is one whose label is a word such as `NA`,
    `NaN`, `NULL` or `None`, unless a training row has that label.
    """
    names = [train.label, *train.columns] if train.width is None else []
    rows, has_header = open_rows(source, "the test rows", names, set(train.labels))
    unnamed = [name for name in rows.names if name != "label"]
    if has_header and train.columns == ("vector",) and "vector" not in map(key, rows.names):
        label = find_column(rows.names, "label", rows.name)
        columns = [name for name in rows.names if name not in (label, _id_column(rows))]
    elif unnamed == ["vector"] or (unnamed == ["text"] and len(train.columns) == 1):
        label, columns = "label" if "label" in rows.names else None, unnamed
    elif has_header and train.width is None:
        columns = [named_column(rows.names, name, rows.name) for name in train.columns]
        label = next((name for name in rows.names if key(name) == key(train.label or "")), None)
        label = label or find_column([name for name in rows.names if name not in columns], "label", rows.name)
    elif len(rows.names) == len(train.columns):
        label, columns = None, rows.names
    elif train.width == len(rows.names) and not has_header:
        label, columns = train.label, list(train.columns)
    elif (
        train.width == len(rows.names) + 1
        and not has_header
        and "1" not in (train.label, *train.columns)
        and _counts_up(rows, "1")
    ):
        label, columns = None, [str(int(name) - (int(name) > int(train.label or 0))) for name in train.columns]
    elif len(rows.names) == len(train.columns) + 1:
        label = _label_column(rows, rows.names, has_header)
        columns = [name for name in rows.names if name != label]
    else:
        found, wanted = counted(len(rows.names), "column"), counted(len(train.columns), "column")
        raise InputError(f"{rows.name} has {found}, but {train.name} has a label and {wanted} to learn from")
    values = _texts(rows, columns) if train.is_text else _vectors(rows, columns)
    if not train.is_text and values.shape[1] != train.values.shape[1]:
        raise InputError(f"{rows.name} has {values.shape[1]} numbers to a row, {train.name} {train.values.shape[1]}")
    labels, missing = [None] * len(rows) if label is None else _labels(rows, label), _MISSING - set(train.labels)
    return Labelled(rows.name, _ids(rows), [None if each in missing else each for each in labels], values)


def spelled_alike(train: Labelled, test: Labelled) -> tuple[Labelled, Labelled]:
    """Give each class its commonest spelling.

    `1`, `+1` and `1.0` are one label. Labels that differ only in letter case or a final full stop are one class, with a
    notice. Single letters keep their case, which may be the class.
    """
    usual: dict[str, str] = {}
    spelling: dict[str | None, str | None] = {}
    for label, _ in [*Counter(train.labels).most_common(), *Counter(test.labels).most_common()]:
        plain = unicodedata.normalize("NFKC", label or "").rstrip(".")
        spelling[label] = label and usual.setdefault(plain.casefold() if len(plain) > 1 else label, label)
    merged = [f"{label} as {name}" for label, name in spelling.items() if label != name]
    notices = (*train.notices, *[f"read the labels {samples(merged)}"] * bool(merged))
    first, second = (rows._replace(labels=[spelling[label] for label in rows.labels]) for rows in (train, test))
    return first._replace(notices=notices), second


def _id_column(rows: Rows) -> str | None:
    usual = find_column([name for name in rows.names if key(name).endswith(("id", "no"))], "document_id", rows.name)
    return usual or next((name for name in rows.names if _is_own_id(rows, name)), None)


def _is_own_id(rows: Rows, name: str) -> bool:
    """Whether a column such as `sample_id` tells all rows apart, and holds no measurement."""
    if not names_an_id(name) or _is_list(rows, name) or _distinct(rows, name) < len(rows):
        return False
    return not _mostly_numbers(rows, name) or _share(rows, name, _WHOLE) == 1


def _is_serial(rows: Rows, name: str, has_header: bool) -> bool:
    """Whether this is a saved index or an id.

    A saved row number is not learnt from, since it gives the class away in a file that is sorted by class. It is a
    column that has no name, or a name such as `index` or `row`. With no header, it is a first column that mostly counts
    up through {_COUNTING_ROWS} rows or more.
    """
    if not has_header:
        return name == "1" and len(rows.names) > 2 and len(rows) >= _COUNTING_ROWS and _counts_up(rows, name)
    if name.startswith("Unnamed: ") or _is_own_id(rows, name):
        return True
    is_index = key(name) in _INDEX_NAMES and _share(rows, name, _WHOLE) == 1
    return is_index and _distinct(rows, name) == len(rows)


def _counts_up(rows: Rows, name: str) -> bool:
    """Whether most rows have the whole number after that of the row above. Some may have been deleted."""
    if _share(rows, name, _WHOLE) < 1:
        return False
    steps = np.diff(rows.numbers(name, allow_missing=True))
    return bool(2 * np.count_nonzero(steps != 1) < max(len(steps), 1))


def _restates(rows: Rows, name: str, label: str) -> bool:
    """Whether a column is the label in other words. A real feature may match the classes too.

    A column that restates the label is not learnt from. It matches the classes one to one, and it holds text or has a
    name such as `label_id`.
    """
    is_named_so = any(len(word) > 2 and word in key(name) for word in ("label", "class", "target", key(label)))
    if _is_list(rows, name) or (not is_named_so and _is_numeric(rows, name)):
        return False
    classes = _distinct(rows, label)
    if _distinct(rows, name) != classes or classes == len(rows):
        return False
    cells = (rows.text(each, allow_empty=True).to_pylist() for each in (name, label))
    return len(set(zip(*cells, strict=True))) == classes


def _distinct(rows: Rows, name: str) -> int:
    return len(rows.column(name).unique())


def _ids(rows: Rows) -> list[str]:
    column = _id_column(rows)
    if column is None:
        return list(map(str, range(1, len(rows) + 1)))
    return list(rows.text(column, allow_empty=True).to_pylist())


def _label_column(rows: Rows, names: Sequence[str], has_header: bool) -> str:
    if has_header and (found := find_column(names, "label", rows.name, hint("label"))):
        return found
    if len(names) == 1:
        return names[0]
    words = [name for name in names if not _is_numeric(rows, name)]
    if len(names) == 2:
        # Labels are shorter than the texts or vectors that they label.
        shorter, longer = sorted(names, key=lambda name: _length(rows, name))
        if len(words) == 2 or _is_vector(rows, longer) or _share(rows, longer, r"\S\s") > 0.5:
            return shorter
    if len(words) == 1:
        return words[0]
    raise InputError(
        f"{rows.name}: cannot tell which of {samples(names, 8)} is the label; name it with {hint('label')}"
    )


def _refuse_possible_header(rows: Rows, label: str) -> None:
    """A header may name the columns in unusual words.

    Where labels repeat, a first row with no digit and a label of its own could be either a header or data. It is
    refused until the label's column is given: by its name if the row is a header, or by its number if the row is data.
    """
    first = {name: rows.column(name)[0].as_py() for name in rows.names}
    counts = Counter(rows.text(label, allow_empty=True).to_pylist())
    if counts[first[label]] == 1 < max(counts.values()) and not re.search(r"\d", "".join(first.values())):
        fix = f"if it is a header, give {hint('label', first[label])}; if it is data, {hint('label', label)}"
        raise rows.error(0, f"no other row has the label {shown(first[label])}; {fix}")


def _labels(rows: Rows, column: str) -> list[str | None]:
    """1, +1, 1.0 and 1,00 are one label, and so are TRUE and true."""
    texts = rows.text(column, allow_empty=True).to_pylist()
    if rows.column(column).type in ("float", "double"):
        texts = ["" if text == "nan" else text for text in texts]
    spelled = {text: re.sub(r"^(?:\+(?=\d))?(-?\d+)(?:[.,]0{1,2})?$", r"\1", text.strip()) for text in set(texts)}
    spelled = {text: label.lower() if label.lower() in ("true", "false") else label for text, label in spelled.items()}
    return [None if spelled[text] in _NO_LABEL else spelled[text] for text in texts]


def _is_list(rows: Rows, name: str) -> bool:
    return hasattr(rows.column(name).type, "value_field")


def _is_vector(rows: Rows, name: str) -> bool:
    """Whether one cell holds a whole vector: a list, or numbers with spaces, brackets or several commas."""
    return _is_list(rows, name) or (_share(rows, name, _VECTOR) > 0.5 and not _mostly_numbers(rows, name))


def _is_numeric(rows: Rows, name: str) -> bool:
    return _mostly_numbers(rows, name) or _is_vector(rows, name)


def _mostly_numbers(rows: Rows, name: str) -> bool:
    """Most cells decide, so that a slip is refused and does not make text of the column."""
    numbers, words = count_kinds(rows.column(name))
    return numbers > words


def _share(rows: Rows, name: str, pattern: str) -> float:
    """The share of a column's filled cells in which the pattern is found."""
    import pyarrow.compute as pc

    if _is_list(rows, name):
        return 0
    cells = pc.replace_substring(rows.text(name, allow_empty=True), "\u2212", "-")
    filled = int(np.count_nonzero(~is_empty(cells)))
    return float(np.count_nonzero(pc.match_substring_regex(cells, pattern)) / max(filled, 1))


def _length(rows: Rows, name: str) -> float:
    import pyarrow.compute as pc

    return np.inf if _is_list(rows, name) else pc.sum(pc.utf8_length(rows.text(name, allow_empty=True))).as_py()


def _texts(rows: Rows, names: Sequence[str]) -> Any:
    import pyarrow
    import pyarrow.compute

    columns = [rows.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in names]
    space = pyarrow.scalar(" ", pyarrow.large_string())
    return pyarrow.compute.binary_join_element_wise(*columns, space).combine_chunks()


def _vectors(rows: Rows, names: Sequence[str]) -> Floats:
    return np.column_stack(
        [_cell_vectors(rows, name) if _is_vector(rows, name) else rows.numbers(name) for name in names]
    )


def _cell_vectors(rows: Rows, name: str) -> Floats:
    import pyarrow.compute as pc

    lists = rows.column(name)
    if not _is_list(rows, name):
        lists = pc.split_pattern_regex(pc.utf8_trim(rows.text(name), "()[] "), r"\s*[,;]\s*|\s+")
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    if (differs := (sizes != sizes[0]) | (sizes == 0)).any():
        row = int(differs.argmax())
        raise rows.error(row, f"{shown(name)} has {counted(sizes[row], 'number')} where the first row has {sizes[0]}")
    lines = np.arange(1, len(rows) + 1) if rows.lines is None else rows.lines
    return Rows(rows.name, {name: pc.list_flatten(lists)}, lines.repeat(sizes[0])).numbers(name).reshape(len(rows), -1)
