"""Hold a run against a board's rules, without any judgment.

A run must have results for every topic and for no other query, within the depth, and scores if a measure needs them.
The usual [refusals](../inputs.md#refusals) hold too. The check counts every problem, and lists up to 1,000 of each kind
with their lines. In a JSON run of lists, a malformed entry ends the reading.

A run with failed queries is refused, unless `--failed zero` submits it with 0 for those topics. The board keeps neither
latencies nor the texts of chunks. Boards and runs are named with up to 100 of `A-Z a-z 0-9 . _ -`. A team's name is any
one line of up to 100 characters, and names that differ only in letter case or spacing are one team.
"""

import numpy as np

from evalkit.checking.malformed_lines import add_refusal
from evalkit.checking.problems import Problems
from evalkit.checking.submission import MOST_LISTED, find_problems, hold_to_rules
from evalkit.core.errors import InputError, LimitError, counted
from evalkit.core.options import hint
from evalkit.core.run import Run
from evalkit.core.stream import RunStream
from evalkit.inputs.load import RunDicts
from evalkit.remote.errors import ServerError
from evalkit.scoring.prepare import prepare, without_duplicates
from evalkit.scoring.settings import Settings
from evalkit.scoring.tie_range import TIES
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.rules import without_judgments
from evalkit_server.uploads import Upload


def checked_run(upload: RunDicts | RunStream, rules: pb.Rules, settings: Settings) -> tuple[Run, list[str]]:
    """The whole run and its notices, if it answers exactly the topics within the depth and can be scored."""
    # Enough to say what is wrong with an honest mistake, even in a run that is read twice for not being grouped.
    most, sizes = 2 * len(rules.topics) * rules.max_depth + 2_000_000, []

    def keep(block: Run) -> Run:
        sizes.append(len(block))
        if sum(sizes) > most:
            raise InputError(f"{block.name}: has far more than {rules.max_depth:,} rows for each of the topics")
        # Spans tell a document's chunks from duplicates. A board has no use for texts, and keeps none.
        details = {name: column for name, column in block.details.items() if block.span_names and name != "text"}
        return block.replace(details=details).compact()

    rows = upload.stream if isinstance(upload, RunDicts) else upload
    run = Run.concatenate(rows.map_blocks(keep))
    if rows.origin.has_only_texts:
        raise InputError(f"{run.name}: has only texts, and a board needs the ids of documents")
    if (calls := rows.origin.calls) is not None and calls.skips_failed and calls.failed.any():
        cause = "every topic counts on a board, so a failed one cannot be left out"
        raise InputError(f"{run.name}: {cause}; run it again, or count it as 0 with {hint('failed', 'zero')}")
    problems = Problems(limit=3)
    run, failed = hold_to_rules(run, calls, rules.topics[:], rules.max_depth, problems)
    if total := problems.counts.total():
        found = [f"line {each.lines[0]}: {each.message}" if each.lines else each.message for each in problems.listed]
        more = f"; and {counted(total - len(found), 'more problem')}" if total > len(found) else ""
        raise InputError(f"{run.name}: {'; '.join(found)}{more}")
    if not len(run):
        raise InputError(f"{run.name}: every query failed")
    notices = list(dict.fromkeys([*rows.notices, *_trial_notices(run, rules, settings)]))
    if len(failed):
        # As empty rankings they score 0, and the run still has the topics of any part of the board.
        empty = run.take(slice(0), np.zeros(len(failed) + 1, np.int64), failed)
        run = Run.concatenate([run, empty])
    return run, notices


def every_problem(upload: Upload, rules: pb.Rules, settings: Settings, refusal: InputError | None) -> Problems:
    """`refusal` is what `checked_run` raised. That alone decides, so there are errors just if there is one."""
    problems = Problems(MOST_LISTED)
    try:
        source, reading = upload.source()
        run = find_problems(source, reading, rules.topics[:], rules.max_depth, settings.duplicates, problems)
        if refusal and run is not None and len(run):
            _trial_notices(without_duplicates(run, "best"), rules, settings)
    except (LimitError, ServerError):
        raise
    except InputError as error:
        add_refusal(problems, "unscorable", upload.name, error)
    if not refusal:
        return problems.without("error")
    if not problems.total("error"):
        add_refusal(problems, "unscorable", upload.name, refusal)
    return problems


def _trial_notices(run: Run, rules: pb.Rules, settings: Settings) -> list[str]:
    """Score a run against its own first documents. What is refused or noticed then is due to the run alone."""
    prepared = prepare(run, settings) if settings.parent or settings.drop_self else run
    answered = prepared.sizes.nonzero()[0]
    if not len(answered):
        raise InputError(f"{run.name}: every document's id is its query's, and the board drops those")
    queries, docs = prepared.queries.take(answered), prepared.docs.take(prepared.offsets[answered])
    relevant = zip(queries.tolist(), docs.tolist(), strict=True)
    evaluator = without_judgments(rules.measures[:], rules, relevant=relevant)
    # What is said of a single query too is about the measures and the made-up judgments.
    general = evaluator.score_queries(run.select(answered[:1])).notices
    notices = evaluator.score(run.select(answered)).notices
    return [TIES if notice.startswith(TIES) else notice for notice in notices if notice not in general]
