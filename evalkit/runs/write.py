"""Write runs and qrels in any format, so that they read back to the same scores."""

import os
import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, joined, shown
from evalkit.core.grouped import Grouped, whole_if_possible
from evalkit.core.ids import Ids
from evalkit.core.options import among, checked, defaults, hint, refuse_unused
from evalkit.core.parallel import map_ahead
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.formats import find_format
from evalkit.inputs.formats._writing import Block, unusual_rows
from evalkit.inputs.load import open_qrels, open_run
from evalkit.inputs.options import QrelsReading, RunReading
from evalkit.inputs.output import PathLike, check_output, open_output
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.runs.options import WriteRunOptions, WritingOptions
from evalkit.scoring.order import ranked
from evalkit.scoring.prepare import without_duplicates

_BLOCK_ROWS = 1 << 17
_WITH_SPANS = ("csv", "tsv", "jsonl", "parquet")


def write_run(
    run: RunSource,
    path: PathLike,
    *,
    format: str | None = None,
    force: bool = False,
    inputs: Iterable[object] = (),
    **options: Unpack[WriteRunOptions],
) -> None:
    """Write a run in rank order, with its scores unrounded. The file appears whole or not at all.

    Spans are written too, in the formats that have named columns. Texts, titles and latencies are not.

    Args:
        run: anything that `score` takes. A run that is only an order gets scores that count down to 1.
        path: `-` is standard output. A last suffix of `.gz`, `.bz2`, `.xz` or `.zst` compresses.
        format: `trec`, `msmarco`, `beir`, `csv`, `tsv`, `json`, `jsonl` or `parquet`. The default goes by the suffix,
            and is otherwise `trec`.
        force: replace a file that exists.
        inputs: paths that must not be replaced, even with `force`.
    """
    name, writer = find_format(format, os.fspath(path))
    given = defaults(WritingOptions) | checked(WriteRunOptions, options)
    tag = "evalkit" if given["tag"] is None else given["tag"]
    check_tag(path, given["tag"], format)
    check_output(path, force=force, inputs=(inputs := [run, *inputs]))

    def block_of(rows: Run) -> Block | None:
        return _block(settled(rows, given["duplicates"], given["ties"], given["depth"]), name, writer, tag=tag)

    whole = open_run(run, **among(RunReading, given)).load()
    _write(map_ahead(block_of, _spans(whole)), whole.name, writer, path, force, inputs)


def settled(run: Run, duplicates: str = "error", ties: str = "id", depth: int | None = None) -> Run:
    """In rank order. Where the scores alone would not give that order back, they make way for ones that do."""
    run = ranked(without_duplicates(run, duplicates), ties, depth)
    if not run.scored or (run.keeps_order and not segments.changes(run.scores, run.offsets).all()):
        return run.replace(values=(run.sizes.repeat(run.sizes) - segments.positions(run.offsets)) * 1.0)
    return run


def check_tag(path: PathLike, tag: str | None, format: str | None = None) -> None:
    if (name := find_format(format, os.fspath(path))[0]) != "trec":
        refuse_unused({"tag": tag}, ["tag"], f"is the last column of TREC text, and {name} has none")
    if tag is not None and (not tag or re.search(r"[\s\x00-\x1f]", tag)):
        raise InputError(f"a run's tag is one word, not {shown(tag)}")


def tag_for(name: str | None, path: PathLike, format: str | None = None) -> str | None:
    """A run's name as its tag, where the format has a place for one."""
    return name if find_format(format, os.fspath(path))[0] == "trec" else None


def write_qrels(
    qrels: QrelsSource,
    path: PathLike,
    *,
    format: str | None = None,
    force: bool = False,
    inputs: Iterable[object] = (),
    **options: Unpack[QrelsReading],
) -> None:
    """Write qrels, with their subtopics or judgment groups if they have any. The arguments are as for `write_run`."""
    name, writer = find_format(format, os.fspath(path))
    check_output(path, force=force, inputs=(inputs := [qrels, *inputs]))
    whole = _with_groups(qrels, checked(QrelsReading, options))
    if whole.subgroups is not None and name != "trec":
        raise InputError(f"{whole.name}: preferences can only be written as trec")
    if whole.groups is not None and not writer.HOLDS_GROUPS:
        if whole.repeats() is not None:
            raise InputError(f"{whole.name}: {name} cannot hold a document's grades in several subtopics or groups")
        whole = whole.replace(groups=None)
    whole = _with_marks(whole, name)
    _require_place_for_strata(whole, name)
    blocks = (
        _block(
            part,
            name,
            writer,
            groups=part.groups,
            subgroups=part.subgroups,
            judged_by=part.judged_by,
            strata=part.strata,
        )
        for part in _spans(whole)
    )
    _write(blocks, whole.name, writer, path, force, inputs)


def _with_marks(qrels: Qrels, name: str) -> Qrels:
    """A model's labels must not come out looking like people's."""
    if qrels.judged_by is None or qrels.by_model is None:
        return qrels.replace(judged_by=None)
    is_word = not any(re.search(r"[\s\x00-\x1f]", text) for text in set(qrels.judged_by.tolist()))
    if name not in _WITH_SPANS and not (name in ("trec", "msmarco") and qrels.groups is None and is_word):
        fix = f"write {joined(_WITH_SPANS, 'or')}, or drop that with {hint('qrels_columns', 'judged_by=none')}"
        raise InputError(f"{qrels.name}: {name} has no place to say which labels are a model's; {fix}")
    return qrels


def _require_place_for_strata(qrels: Qrels, name: str) -> None:
    """Without them, inferred measures would have other values."""
    if qrels.strata is None or name in _WITH_SPANS:
        return
    is_word = all(re.fullmatch(r"[^\s\x00-\x1f]+", text) for text in set(qrels.strata.tolist()))
    if not (name in ("trec", "msmarco") and qrels.groups is None and qrels.judged_by is None and is_word):
        fix = f"write {joined(_WITH_SPANS, 'or')}, or drop them with {hint('qrels_columns', 'stratum=none')}"
        raise InputError(f"{qrels.name}: {name} has no place for these strata; {fix}")


def _with_groups(source: Any, reading: dict[str, Any]) -> Qrels:
    qrels = open_qrels(source, grouped=True, **reading)
    rows: Qrels = qrels.by_group.rows if qrels.by_group else qrels
    # One group for all, as a rule 0, says nothing.
    if rows.subgroups is None and (rows.groups is None or rows.groups.changes().sum() <= 1):
        return rows.replace(groups=None).checked()
    groups = qrels.checked(grouped=True).by_group
    assert groups is not None
    return groups.rows


def _spans(whole: Any) -> Iterable[Any]:
    return (whole.span(first, stop) for first, stop in segments.batches(whole.offsets, _BLOCK_ROWS))


def _block(rows: Grouped, name: str, writer: ModuleType, **fields: Any) -> Block | None:
    if not len(rows):
        return None
    rows = rows if rows.sizes.all() else rows.select(np.flatnonzero(rows.sizes))
    if rows.origin.has_only_texts:
        raise InputError(f"{rows.name}: has texts in the place of ids, and only ids and spans can be written")
    spans = {role: whole_if_possible(rows.details[role]) for role in rows.span_names}
    if spans and name not in _WITH_SPANS:
        raise InputError(
            f"{rows.name}: {name} has no place for {' and '.join(spans)}; write {joined(_WITH_SPANS, 'or')}"
        )
    if any(column.dtype.kind != "i" for column in spans.values()):
        fix = hint(
            "qrels_columns" if isinstance(rows, Qrels) else "run_columns", ",".join(f"{it}=none" for it in spans)
        )
        raise InputError(f"{rows.name}: the {' and '.join(spans)} are not all whole numbers; {fix} leaves them out")
    block = Block(rows.queries, rows.offsets, rows.docs, rows.values, spans=spans, **fields)
    barred_queries, barred_docs = writer.BARRED
    _require_fit(block.queries, barred_queries, "query", name)
    for ids, what in (block.docs, "document"), (block.groups, "group"), (block.subgroups, "group"):
        if ids is not None:
            _require_fit(ids, barred_docs, what, name)
    return block


def _require_fit(ids: Ids, barred: str | None, what: str, name: str) -> None:
    if not ids.lengths.all():
        raise InputError(f"a {what} id is empty")
    if barred and (text := next(filter(re.compile(barred).search, ids.take(unusual_rows(ids))), None)):
        raise InputError(f"{name} cannot hold the {what} id {shown(text)}; json, jsonl and parquet hold any id")


def _write(
    blocks: Iterable[Block | None], name: str, writer: ModuleType, path: PathLike, force: bool, inputs: list[object]
) -> None:
    # Everything is checked before the first byte goes out, which matters on standard output.
    if not (filled := [block for block in blocks if block is not None]):
        raise InputError(f"{name}: there is no row to write")
    with open_output(path, force=force, inputs=inputs) as file:
        writer.write(file, filled)
