"""Problems between a run and its qrels: ids that do not meet, missing judgments and what ties can do."""

import re
import unicodedata
from itertools import islice

import numpy as np

from evalkit.checking.kinds import LOOSE_DEPTH, LOOSE_QUERIES, MOST_UNJUDGED, UNJUDGED_CUTOFFS
from evalkit.checking.problems import Problems
from evalkit.checking.row_faults import first_line, lines_of
from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import samples, shown
from evalkit.core.run import Run
from evalkit.measures import JudgedRanking, parse_measures
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.mismatches import nothing_judged_notice
from evalkit.scoring.order import ranked
from evalkit.scoring.prepare import prepare, without_duplicates
from evalkit.scoring.query_set import Judged
from evalkit.scoring.tie_range import transformed


def find_query_mismatches(run: Run, numbers: Ints, evaluator: Evaluator, problems: Problems) -> bool:
    """Whether there is a query to score. `numbers` says where the qrels have each of the run's queries, or is -1."""
    qrels, wanted = evaluator.qrels, evaluator.query_numbers
    is_asked = np.zeros(len(qrels.queries) + 1, bool)
    is_asked[numbers] = True
    if len(missing := wanted[~is_asked[wanted]]) == len(wanted):
        like = f"the run has {samples(run.queries)} and the qrels have {samples(qrels.queries.take(wanted))}"
        problems.add("error", "no-shared-query", run.name, f"no query id is in both files: {like}")
        return False
    unjudged = np.flatnonzero(numbers < 0)
    spellings = {_loose(query): query for query in qrels.queries.take(missing)} if len(unjudged) else {}
    fate = "is left out" if evaluator.settings.queries == "shared" else "scores 0"

    def word_missing(number: int) -> tuple[list[int], str]:
        return first_line(qrels, number), f"judged query {shown(qrels.queries[number])} has no results and {fate}"

    def word_unjudged(number: int) -> tuple[list[int], str]:
        alike = spellings.get(_loose(query := run.queries[number]))
        hint = f"; the qrels have {shown(alike)}" if alike else ""
        return first_line(run, number), f"query {shown(query)} has no judgments and is left out{hint}"

    problems.add_each("warning", "missing-query", qrels.name, missing, word_missing)
    problems.add_each("warning", "unjudged-query", run.name, unjudged, word_unjudged)
    return True


def find_id_mismatches(
    run: Run, numbers: Ints, evaluator: Evaluator, ranking: JudgedRanking, problems: Problems
) -> None:
    qrels = evaluator.qrels
    if qrels.match == "text":
        return
    if qrels.match != "id":
        # Only the documents' ids are looked at here.
        run, qrels = without_duplicates(run.replace(details={}), "best"), qrels.replace(details={})
    shared = np.flatnonzero(numbers >= 0)[:LOOSE_QUERIES]
    top, near_misses = ranked(prepare(run.select(shared), evaluator.settings), depth=LOOSE_DEPTH), []
    if not len(ranking.rank) and (qrels.match == "id" or {*top.docs}.isdisjoint(qrels.docs)):
        problems.add("error", "no-judged-document", run.name, nothing_judged_notice(islice(top.docs, 4), qrels.docs))
    judged = [set(docs) for docs in qrels.select(numbers[shared]).to_dict().values()]
    spellings = [{_loose(doc): doc for doc in sorted(docs)} for docs in judged]
    for row, (doc, query) in enumerate(zip(top.docs, segments.segment_of(top.offsets).tolist(), strict=True)):
        if doc not in judged[query] and (alike := spellings[query].get(_loose(doc))):
            near_misses.append(
                (lines_of(top, row), f"document {shown(doc)} is unjudged, but the qrels have {shown(alike)}")
            )
    problems.add_each("warning", "id-spelling", run.name, near_misses, lambda worded: worded)


def unjudged_shares(name: str, evaluator: Evaluator, ranking: JudgedRanking, problems: Problems) -> dict[str, float]:
    """The mean over the queries that have results."""
    if evaluator.qrels.match != "id" or not (has_results := ranking.retrieved > 0).any():
        return {}
    ranking, measures = ranking.cut(evaluator.settings.depth), parse_measures([f"Judged@{k}" for k in UNJUDGED_CUTOFFS])
    shares = {
        str(k): 1 - float(each(ranking)[has_results].mean()) for k, each in zip(UNJUDGED_CUTOFFS, measures, strict=True)
    }
    # Where only relevant documents are listed, nearly all are unjudged by design.
    if (top := shares[str(UNJUDGED_CUTOFFS[0])]) > MOST_UNJUDGED and evaluator.qrels.grades.min() <= 0:
        cause = f"{top:.1%} of the top {UNJUDGED_CUTOFFS[0]} are unjudged and count as not relevant"
        problems.add("warning", "unjudged", name, cause)
    return shares


def tie_ranges(evaluator: Evaluator, judged: Judged) -> dict[str, dict[str, float]]:
    """`judged` is not yet transformed."""
    settings = evaluator.settings
    if evaluator.qrels.match != "id":
        return {}

    def summary(ties: str) -> dict[str, float]:
        ranking = transformed(judged.ranking, settings._replace(ties=ties))
        return evaluator.measure(judged._replace(ranking=ranking)).summary

    own, has_ties = summary(settings.ties), (judged.ranking.tie_size > 1).any()
    worst, best = (summary(ties) if has_ties else own for ties in ("worst", "best"))
    bounded = [measure.label for measure in evaluator.measures if measure.rises_over(evaluator.qrels.grades)]
    return {label: {"worst": worst[label], "score": own[label], "best": best[label]} for label in bounded}


def _loose(text: str) -> str:
    """An id without what spreadsheets and scripts change: letter case, leading zeros, quotes, a last `.0`."""
    return re.sub(r"^0+(?=\d+$)", "", unicodedata.normalize("NFKC", text).casefold().strip(" \"'").removesuffix(".0"))
