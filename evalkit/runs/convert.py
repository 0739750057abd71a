"""Write a run or qrels again in another format."""

import os
from contextlib import suppress
from typing import Any, Unpack

from evalkit.core.errors import InputError, require_choice, samples
from evalkit.core.notices import warn_of
from evalkit.core.options import checked, hint
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.column_names import among, key
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile
from evalkit.inputs.load import open_qrels, open_rows
from evalkit.inputs.options import Reading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.rows.table_run import TableRun
from evalkit.inputs.run_or_qrels import kind_of
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.inputs.vetoes import Claim, Veto, count_numbers
from evalkit.runs.options import ConvertOptions
from evalkit.runs.write import tag_for, write_qrels, write_run


def convert(
    source: RunSource | QrelsSource,
    out: PathLike,
    *,
    to: str | None = None,
    kind: str | None = None,
    force: bool = False,
    **options: Unpack[ConvertOptions],
) -> list[str]:
    """Write `source` to `out`, and return the notices. Texts, titles and latencies are left out, with a notice.

    Args:
        source: a run or qrels in any form that `score` takes.
        to: the format, as for `write_run`.
        kind: `run` or `qrels`, where the columns do not say.
        **options: the reading options, and for a run `tag`, `ties`, `depth` and `duplicates`.
    """
    reading, for_runs = Reading.split(checked(ConvertOptions, options))
    check_output(out, force=force, inputs=(inputs := [source]))
    if isinstance(source, str | os.PathLike) and not is_dataset(source):
        source = InputFile(source)
    implied = (
        "run"
        if reading.rank_by or reading.run_columns
        else "qrels"
        if reading.qrels_columns or reading.grades
        else None
    )
    if (kind := kind or implied or kind_of(source, reading) or _kind_by_numbers(source, reading)) is None:
        name = getattr(source, "name", "the input")
        raise InputError(
            f"{name}: could be a run or qrels; say which with {hint('kind', 'run')} or {hint('kind', 'qrels')}"
        )
    require_choice("kind", kind, ("run", "qrels"))
    if unused := reading.options().keys() - reading.options(kind).keys() | (
        for_runs.keys() if kind == "qrels" else set()
    ):
        raise InputError(
            f"{hint(min(unused))} is for {'runs, and this is qrels' if kind == 'qrels' else 'qrels, and this is a run'}"
        )
    if kind == "qrels":
        qrels = open_qrels(source, grouped=True, **reading.options())
        write_qrels(qrels, out, format=to, force=force, inputs=inputs)
        return _notices(qrels, among(qrels.origin.unread, "chunk_text", "relevant_texts"))
    run = (opened := open_rows(source, **reading.options())).load()
    for_runs.setdefault("tag", tag_for(_own_tag(opened), out, to))
    write_run(run, out, format=to, force=force, inputs=inputs, **for_runs)
    return _notices(run, _other_details(opened, run))


def _other_details(opened: Run | RunStream, run: Run) -> list[str]:
    """The columns that scoring or `explain` could use, beside the ids, scores and spans."""
    if not isinstance(opened, TableRun):
        return [role for role in run.details if role not in run.span_names]
    details = opened.roles.details
    paths = [path for role, path in details.rows.items() if role not in run.span_names]
    return list(dict.fromkeys(filter(None, [*paths, details.latency])))


def _notices(rows: Run | Qrels, left_out: list[str]) -> list[str]:
    loss = f"{rows.name}: only ids, rankings, grades and spans are written; left out {samples(left_out, 6)}"
    warn_of(notices := [*rows.notices, *[loss] * bool(left_out)], stacklevel=3)
    return notices


def _kind_by_numbers(source: Any, reading: Reading) -> str | None:
    """Grades are small whole numbers. Any other numbers are taken for a run's, which keeps every row and value."""
    if not isinstance(source, InputFile):
        return "run" if isinstance(source, Run) else "qrels" if isinstance(source, Qrels) else None
    try:
        run = open_rows(source, **reading.options()).load()
    except Veto:
        return None
    except InputError:
        with suppress(InputError):
            qrels = open_qrels(source, **reading.options())
            # Such as ratings, which are no scores.
            if key(qrels.origin.columns.get("grade", "score")) not in ("score", "3"):
                return "qrels"
            # Answers need no grades, and chunks in order no scores.
            if qrels.match != "id":
                return None
        raise
    if not run.scored:
        return "run" if run.origin.direction == "rank" and run.sizes.max() > 1 else None
    return "run" if count_numbers(run.scores, run.offsets, None, Claim()).above_grades else None


def _own_tag(run: Run | RunStream) -> str | None:
    """That of a TREC run's first line."""
    lines = run.tags.get("6", {}) if isinstance(run, TableRun) else {}
    tag = min(lines, key=lines.__getitem__, default="")
    return tag if tag.isprintable() and len(tag.split()) == 1 else None
