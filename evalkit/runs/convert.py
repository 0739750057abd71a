"""Write a run or qrels again in another format."""

import os
from contextlib import suppress
from typing import Any, Unpack, cast

from evalkit.core.errors import InputError, require_choice
from evalkit.core.options import checked, hint
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile
from evalkit.inputs.formats.trec import RUN
from evalkit.inputs.guards.direction import DirectionError, UnrankedValues
from evalkit.inputs.load import Tabular, kind_of, load_run, open_qrels, open_run, open_source
from evalkit.inputs.options import Reading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.roles import key
from evalkit.inputs.source_types import QrelsSource, RunSource
from evalkit.runs.options import ConvertOptions
from evalkit.runs.write import write_qrels, write_run


def convert(
    source: RunSource | QrelsSource,
    out: PathLike,
    *,
    to: str | None = None,
    kind: str | None = None,
    force: bool = False,
    **options: Unpack[ConvertOptions],
) -> list[str]:
    """Write `source` to `out`, and return the notices of reading it.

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
    implied = "run" if reading.rank_by or reading.run_columns else "qrels" if reading.qrels_columns else None
    if (kind := kind or implied or kind_of(source, reading) or _kind_by_numbers(source, reading)) is None:
        name = getattr(source, "name", "the input")
        raise InputError(f"{name}: could be a run or qrels; say which with --kind (kind= in Python)")
    require_choice("kind", kind, ("run", "qrels"))
    if kind == "qrels":
        if for_runs:
            raise InputError(f"{hint(min(for_runs))} is for runs, and this is qrels")
        qrels = open_qrels(source, grouped=True, **reading.options())
        write_qrels(qrels, out, format=to, force=force, inputs=inputs)
        return qrels.notices
    run = load_run(cast(RunSource, source), **reading.options())
    write_run(run, out, format=to, force=force, inputs=inputs, **_own_tag(source, reading) | for_runs)
    return run.notices


def _kind_by_numbers(source: Any, reading: Reading) -> str | None:
    """Grades are a few whole numbers. Any other numbers are taken for a run's, which keeps every row and value."""
    if not isinstance(source, InputFile):
        return "run" if isinstance(source, Run) else "qrels" if isinstance(source, Qrels) else None
    try:
        run = (opened := open_run(source, **reading.options())).load()
    except DirectionError:
        return None
    except InputError:
        with suppress(InputError):
            # Such as ratings, which are no scores.
            if isinstance(judged := open_source(source, "qrels", reading), Tabular) and _has_own_grades(judged):
                return "qrels"
        raise
    if not run.scored:
        are_ranks = isinstance(opened, UnrankedValues) and opened.meaning == "rank" and run.sizes.max() > 1
        return "run" if are_ranks else None
    return None if (run.scores == run.scores.round()).all() and len(set(run.scores[:100_000].tolist())) <= 10 else "run"


def _has_own_grades(qrels: Tabular) -> bool:
    return qrels.table.has_header and key(qrels.roles.value or "score") != "score"


def _own_tag(source: Any, reading: Reading) -> dict[str, Any]:
    opened = open_source(source, "run", reading) if isinstance(source, InputFile) else None
    if not isinstance(opened, Tabular) or opened.table.has_header or reading.run_columns:
        return {}
    tags = [row[-1] for row in opened.table.sample if len(row) == RUN.width]
    return {"tag": tags[0]} if tags and tags[0].isprintable() and len(tags[0].split()) == 1 else {}
