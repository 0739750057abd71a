"""An index as one Arrow IPC file: a row of arrays, and the settings as JSON. It is mapped into memory, not read.

Raise `VERSION` with any change to the columns, the header or the way that text is cut into words.
"""

import dataclasses
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.inputs.output import PathLike, check_output, open_output
from evalkit.retrieval.analyzer import Analyzer, Tokens
from evalkit.retrieval.postings import Postings

if TYPE_CHECKING:
    from evalkit.retrieval.index import Index

VERSION = 2
# What the analyzer of each readable version did that its header does not say.
_IMPLIED: dict[int, dict[str, Any]] = {1: {"pairs_hangul": False}, VERSION: {}}
_KEY = b"evalkit-index"
# An Arrow file starts with these bytes, and then its schema.
_START = b"ARROW1\0\0"


def check_index_output(path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    if path == "-" or os.fspath(path).endswith((".gz", ".bz2", ".xz", ".zst")):
        raise InputError(f"{path}: an index is mapped into memory, so it must be a file that is not compressed")
    check_output(path, force=force, inputs=inputs)


def save_index(index: "Index", path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    """Write the index as one Arrow file, with a format version.

    The file holds the postings, each document's sequence of terms, the numeric fields and the settings for words. It is
    mapped into memory, so a search reads only what it touches. A file of a later version, or one that is cut short, is
    refused, but the contents have no checksum. An index of version 1 has whole Korean words, and is searched by them.
    """
    import pyarrow

    check_index_output(path, force=force, inputs=inputs)
    arrays: dict[str, Any] = {
        **dict(zip(("ids.bytes", "ids.offsets"), index.ids.packed(), strict=True)),
        **dict(zip(("terms.bytes", "terms.offsets"), index.terms.packed(), strict=True)),
        **{f"words.{name}": values for name, values in index.words._asdict().items()},
        **{f"postings.{name}": values for name, values in index.postings._asdict().items()},
        **{f"numbers.{name}": values for name, values in index.numbers.items()},
    }
    header = {
        "version": VERSION,
        "name": index.name,
        "analyzer": dataclasses.asdict(index.analyzer),
        "stemmer": _stemmer_version(),
        "fields": index.fields,
    }
    columns = {name: pyarrow.LargeListArray.from_arrays([0, len(each)], each) for name, each in arrays.items()}
    row = pyarrow.record_batch(columns, metadata={_KEY: json.dumps(header)})
    with open_output(path, force=force) as file, pyarrow.ipc.new_file(file, row.schema) as writer:
        writer.write_batch(row)


def is_index_file(source: object) -> bool:
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    with open(source, "rb") as file:
        if file.read(len(_START)) != _START:
            return False
        import pyarrow

        try:
            return _KEY in (pyarrow.ipc.open_stream(file).schema.metadata or {})
        except (pyarrow.ArrowException, OSError):
            return False


def read_index(path: PathLike) -> tuple[tuple[Any, ...], list[str]]:
    """The arguments of `Index`, and any notice."""
    import pyarrow

    if not is_index_file(path):
        raise InputError(f"{path} is not an evalkit index; `evalkit index` writes one")
    try:
        reader = pyarrow.ipc.open_file(pyarrow.memory_map(os.fspath(path)))
        header = json.loads(reader.schema.metadata[_KEY])
        if header["version"] in _IMPLIED:
            row = reader.get_batch(0)
            row.validate()
            return _assembled(header, {name: _mapped(row[name].values) for name in row.column_names})
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: the index is damaged or cut short ({error})") from None
    raise InputError(f"{path} has format version {shown(str(header['version']))}, not {VERSION}; build the index again")


def _mapped(values: Any) -> Array:
    return np.from_dlpack(values) if len(values) else np.zeros(0, np.uint8)


def _assembled(header: dict[str, Any], arrays: dict[str, Array]) -> tuple[tuple[Any, ...], list[str]]:
    def part(name: str) -> dict[str, Array]:
        return {key.removeprefix(f"{name}."): each for key, each in arrays.items() if key.startswith(f"{name}.")}

    ids, terms = (Ids.from_packed(each["bytes"].data, each["offsets"]) for each in (part("ids"), part("terms")))
    words, postings, numbers = Tokens(**part("words")), Postings(**part("postings")), part("numbers")
    fields = tuple(header["fields"])
    for offsets, count, columns in [
        (words.offsets, len(ids) * len(fields), [words.terms]),
        (postings.offsets, len(terms), [postings.docs, postings.counts]),
        (np.array([0, len(ids)]), 1, [postings.lengths, *numbers.values()]),
    ]:
        if len(offsets) != count + 1 or {*map(len, columns)} != {offsets[-1]} or segments.sizes_of(offsets).min() < 0:
            raise ValueError("its parts do not fit together")
    analyzer = Analyzer.create(**header["analyzer"], **_IMPLIED[header["version"]])
    notices = []
    if analyzer.language != "none" and header["stemmer"] != _stemmer_version():
        cause = f"was built with PyStemmer {header['stemmer']}, whose stems may differ from {_stemmer_version()}'s"
        notices.append(f"the index of {header['name']} {cause}; build it again")
    return (header["name"], analyzer, fields, ids, terms, words, postings, numbers), notices


def _stemmer_version() -> str:
    import Stemmer

    return str(Stemmer.version())
