"""Every problem of a run that is meant for a board. No judgment is used, so a team may see them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.checking import row_faults as rows
from evalkit.checking.malformed_lines import read_run
from evalkit.checking.problems import Problems
from evalkit.core.id_index import IdIndex
from evalkit.core.run import Run
from evalkit.inputs.options import Reading

MOST_LISTED = 1000


def find_problems(
    source: Any, reading: Reading, topics: Sequence[str], max_depth: int, duplicates: str, problems: Problems
) -> Run | None:
    """Returns the rows that can be read, if any."""
    # Past this a run is no honest mistake, and a server should not hold a message for each of its lines.
    run, tags = read_run(source, reading, problems, most_rows=2 * len(topics) * max_depth + 500_000)
    if run is None:
        return None
    if (calls := run.origin.calls) is not None and calls.failed.any():
        # Whether these may count as 0 is settled as the run is read.
        failed = calls.queries.take(calls.failed)
        run, excused = run.select(np.flatnonzero(IdIndex(failed).find(run.queries) < 0)), set(failed.tolist())
        topics = [topic for topic in topics if topic not in excused]
    rows.find_broken_rules(run, problems, topics=topics, max_depth=max_depth)
    # Chunks may well share their pages.
    if "last_page" not in run.span_names:
        rows.find_duplicates(run, "error" if duplicates == "error" else "warning", problems)
    if not problems.counts["error", "systems"]:
        rows.find_mixed_tags(run.name, tags, problems)
    if run.scored and run.ranks is not None:
        rows.find_rank_disagreements(run, run.ranks.astype(float), problems)
    return run
