"""Qrels as a message, and back."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.model_marks import marks_among
from evalkit.core.qrels import DETAILS_OF, Qrels
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.load import open_qrels, qrels_in
from evalkit.inputs.options import Reading
from evalkit.inputs.vetoes import veto_timestamps
from evalkit.remote.wire.fields import sendable
from evalkit.remote.wire.files import reading_message, reading_options
from evalkit.remote.wire.origins import origin_message, origin_of
from evalkit.remote.wire.rows import (
    one_form,
    pack_ids,
    pack_rows,
    plain_numbers,
    plain_rows,
    unpack_details,
    unpack_ids,
    unpack_rows,
)
from evalkit.v1 import data_pb2 as pb

_COMPRESS_ABOVE = 16 << 20


def qrels_message(source: Any, reading: Reading, grouped: bool | None = None) -> pb.Qrels:
    """A file travels as it is, since the measures decide how it is read. `grouped` is None if they are not known."""
    is_path = isinstance(source, str | os.PathLike | InputFile) and not is_dataset(source)
    if is_path and not (file := as_input_file(qrels_in(source))).parts:
        with file.open_raw() as stored:
            content = stored.read()
        if len(content) > _COMPRESS_ABOVE and content[:4096].isascii():
            import gzip

            content = gzip.compress(content, 1, mtime=0)
        return pb.Qrels(
            name=sendable(file.name), file=pb.File(content=content, reading=reading_message(reading, "qrels"))
        )
    try:
        qrels = open_qrels(source, grouped=grouped is not False, **reading.options())
    except InputError:
        # Most measures never read the column of groups, whatever it holds. An iterator has only one reading.
        if grouped is not None or isinstance(source, Iterator) or hasattr(source, "read_next_batch"):
            raise
        qrels = open_qrels(source, **reading.options())
    message = pb.Qrels(name=sendable(qrels.name), collection=qrels.dataset_id, notices=qrels.notices)
    message.origin.CopyFrom(origin_message(qrels.origin))
    rows = qrels.by_group.rows if qrels.by_group else qrels
    pack_rows(rows, message.packed)
    for column in ("groups", "subgroups", "judged_by", "strata"):
        if (ids := getattr(rows, column)) is not None:
            pack_ids(ids, getattr(message, column))
    return message


def qrels_source(
    message: pb.Qrels, max_bytes: int, is_stored: bool = False
) -> tuple[Qrels | InputFile, dict[str, Any]]:
    """What `Evaluator` and `load_qrels` take, with its reading options."""
    name = message.name[:1000] or "qrels"
    form = one_form(message, ("queries", "packed", "file"), name)
    if form == "file":
        if message.collection:
            raise InputError(f"{name}: a file has no collection; name a convention in the settings")
        file = InputFile(message.file.content, name, max_bytes)
        file.is_vouched = is_stored
        return file, reading_options(message.file, "qrels")
    labels: list[Ids] = []
    marks = strata = None
    if form == "packed":
        queries, offsets, docs, grades, lines = unpack_rows(message.packed)
        if grades is None and len(docs):
            raise InputError(f"{name}: packed qrels need their values")
        for column in ("groups", "subgroups"):
            if message.HasField(column):
                labels.append(unpack_ids(getattr(message, column), len(docs), column))
        if message.HasField("judged_by"):
            marks = marks_among(unpack_ids(message.judged_by, len(docs), "judged_by"))
        if message.HasField("strata"):
            strata = unpack_ids(message.strata, len(docs), "strata")
    elif message.HasField("strata"):
        raise InputError(f"{name}: strata go with packed rows")
    else:
        has_groups = any(each.groups for each in message.queries)
        for each in message.queries:
            count = len(each.doc_ids)
            if len(each.grades) not in (0, count) or len(each.groups) != count * has_groups:
                raise InputError(f"{name}, query {shown(each.query_id)}: doc_ids, grades and groups differ in length")
        (queries, offsets, docs), lines = plain_rows(message.queries), None
        grades = plain_numbers([each.grades or np.ones(len(each.doc_ids)) for each in message.queries])
        if has_groups:
            labels.append(Ids.from_strings(list(chain.from_iterable(each.groups for each in message.queries))))
    grades = np.zeros(0) if grades is None else grades
    if labels and message.packed.details:
        raise InputError(f"{name}: answers within documents have no groups")
    if labels:
        by_row = queries.take(np.arange(len(queries)).repeat(np.diff(offsets)))
        qrels = Qrels.from_grouped_rows(
            by_row, docs, grades, *labels, lines=lines, name=name, judged_by=marks, strata=strata
        )
    else:
        details = unpack_details(message.packed, len(docs))
        matches = [match for match, names in DETAILS_OF.items() if set(names) == details.keys()]
        if not matches:
            raise InputError(f"{name}: give start and end, or first_page and last_page, or text")
        qrels = Qrels.from_groups(
            queries, offsets, docs, grades, lines=lines, name=name, details=details, judged_by=marks, strata=strata
        )
        qrels.match = matches[0]
    qrels = qrels.replace(
        dataset_id=message.collection[:200] or None, notices=message.notices[:], origin=origin_of(message.origin)
    )
    if not is_stored and not message.HasField("origin"):
        veto_timestamps(qrels)
    return qrels, {}
