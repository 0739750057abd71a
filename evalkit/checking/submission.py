"""Every problem of a run that is meant for a board. No judgment is used, so a team may see them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.checking import row_faults as rows
from evalkit.checking.malformed_lines import read_run
from evalkit.checking.problems import Problems
from evalkit.core.calls import Calls
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.run import Run
from evalkit.inputs.options import Reading

MOST_LISTED = 1000


def hold_to_rules(
    run: Run, calls: Calls | None, topics: Sequence[str], max_depth: int, problems: Problems
) -> tuple[Run, Ids]:
    """The run without the topics whose calls failed, and those topics, for which no results are asked."""
    failed = [] if calls is None else calls.queries.take(calls.failed).tolist()
    excused = set(failed).intersection(topics)
    failed_topics = Ids.from_strings([query for query in failed if query in excused])
    if excused:
        run = run.select(np.flatnonzero(IdIndex(failed_topics).find(run.queries) < 0))
    rows.find_broken_rules(run, problems, topics=[each for each in topics if each not in excused], max_depth=max_depth)
    return run, failed_topics


def find_problems(
    source: Any, reading: Reading, topics: Sequence[str], max_depth: int, duplicates: str, problems: Problems
) -> Run | None:
    """Returns the rows that can be read, if any."""
    # Past this a run is no honest mistake, and a server should not hold a message for each of its lines.
    run, tags = read_run(source, reading, problems, most_rows=2 * len(topics) * max_depth + 500_000)
    if run is None:
        return None
    run, _ = hold_to_rules(run, run.origin.calls, topics, max_depth, problems)
    # Chunks may well share their pages.
    if "last_page" not in run.span_names:
        rows.find_duplicates(run, "error" if duplicates == "error" else "warning", problems)
    if not problems.counts["error", "systems"]:
        rows.find_mixed_tags(run.name, tags, problems)
    if run.scored and run.ranks is not None:
        rows.find_rank_disagreements(run, run.ranks.astype(float), problems)
    return run
