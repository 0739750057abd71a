"""pytrec_eval's interface on evalkit's engine: `import evalkit.compat.pytrec_eval as pytrec_eval`.

The keys, the values and the order of queries are those of pytrec-eval-terrier {__version__}, and so are
`supported_measures` and `supported_nicknames`. It differs on purpose in these ways:

- An empty ranking scores 0, and so does a query with only negative grades. The original can crash or give NaN.
- A score that is NaN is refused in a judged query. The original gives an undefined order.
- `ndcg.10` is refused. The original aborts the process.
- The weights of `utility` are used as given. The original sorts them as text and drops repeats.
- Whole numbers as ids, NumPy's numbers, and blank and comment lines are accepted. The original refuses them.
- An id with a NUL character is refused, where the original cuts it. So is an id past evalkit's limit on length.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from evalkit.compat.trec_measures import NAMES, measures_of, members, trec_values
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import id_text
from evalkit.inputs.load import RunDicts, open_qrels
from evalkit.inputs.objects.dicts import Dicts
from evalkit.inputs.options import Reading
from evalkit.measures import Measure
from evalkit.measures.sets import SETS
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.settings import ScoringOptions

T = TypeVar("T")

__all__ = [
    "RelevanceEvaluator",
    "compute_aggregated_measure",
    "parse_qrel",
    "parse_run",
    "supported_measures",
    "supported_nicknames",
]
# The release of pytrec-eval-terrier that this follows; ir_measures looks for the attribute.
__version__ = "0.5.11"

_CONVENTION = "trec_eval9"
_AS_SCORES = Reading(rank_by="score")
_WITH_PARAMETERS = re.compile(r"(.+?)[._](\d+(?:\.\d+)?(?:,\d+(?:\.\d+)?)*)", re.ASCII)

supported_nicknames = {nickname: set(members(nickname, _CONVENTION)) for nickname in SETS}
supported_measures = set(supported_nicknames["all_trec"])


class RelevanceEvaluator:
    """Qrels and measures, ready for many runs. Unlike the original, it can be shared between threads and pickled.

    Args:
        query_relevance: `{query: {document: grade}}`.
        measures: trec_eval's names, such as "map", "ndcg_cut.5,10", "P_10" or "all_trec".
        relevance_level: the lowest relevant grade.
        judged_docs_only_flag: remove unjudged documents from the rankings.

    >>> RelevanceEvaluator({"q1": {"a": 1}}, {"recip_rank"}).evaluate({"q1": {"a": 0.2, "b": 0.9}})
    {'q1': {'recip_rank': 0.5}}
    """

    def __init__(
        self,
        query_relevance: Mapping[str, Mapping[str, int]],
        measures: Iterable[str],
        relevance_level: int = 1,
        judged_docs_only_flag: bool = False,
    ) -> None:
        if relevance_level < 1:
            raise TypeError("relevance_level must be at least 1")
        self._rel = relevance_level
        self._measures = _keyed_measures(measures, relevance_level)
        judged = {query: grades for query, grades in query_relevance.items() if len(grades)}
        self._numbers = {id_text(query): number for number, query in enumerate(judged)}
        options: ScoringOptions = {"convention": _CONVENTION, "judged_only": bool(judged_docs_only_flag)}
        self._evaluator = Evaluator(open_qrels(_vouched(judged)), "NumQ", strict=False, **options) if judged else None

    def evaluate(self, scores: Mapping[str, Mapping[str, float]]) -> dict[str, dict[str, float]]:
        """`{query: {measure: value}}` for the judged queries of `{query: {document: score}}`, in the run's order."""
        run = {query: docs for query, docs in scores.items() if id_text(query) in self._numbers} if scores else {}
        if not run or self._evaluator is None:
            return {}
        judged = self._evaluator.judge(_Rankings(run, _AS_SCORES), partial=True)
        table = np.zeros((len(self._measures), len(judged.queries)))
        for row, measure in enumerate(self._measures.values()):
            if measure is not None:
                table[row] = trec_values(measure, judged.ranking, self._rel)
        rows = dict(zip(judged.queries.tolist(), table.T.tolist(), strict=True))
        return {query: dict(zip(self._measures, rows[self._numbers[id_text(query)]], strict=True)) for query in run}


class _Rankings(RunDicts):
    is_vouched = True


def _vouched(judged: Mapping[str, Mapping[str, int]]) -> Dicts:
    """The original takes any text for an id, and any number for a grade."""
    table = Dicts("qrels", judged)
    table.is_vouched = True
    return table


def parse_run(f_run: Iterable[str]) -> dict[str, dict[str, float]]:
    """`{query: {document: score}}` from the lines of a TREC run."""
    return _parse(f_run, 6, 4, float)


def parse_qrel(f_qrel: Iterable[str]) -> dict[str, dict[str, int]]:
    """`{query: {document: grade}}` from the lines of TREC qrels."""
    return _parse(f_qrel, 4, 3, int)


def compute_aggregated_measure(measure: str, values: Sequence[float]) -> float:
    """The summary of per-query values: a sum for `num_` measures, a geometric mean for `gm_` ones, else the mean."""
    if measure.startswith("num_"):
        return float(np.sum(values))
    mean = np.mean(values)
    return float(np.exp(mean) if measure.startswith("gm_") else mean)


def install() -> None:
    """Make `import pytrec_eval` give this module, for BEIR, MTEB, ir_measures and any other code in this process.

    Modules that have already imported the original switch too, unless they imported names from it.
    """
    this = sys.modules[__name__]
    if (original := sys.modules.get("pytrec_eval")) is not None:
        vars(original).update({name: getattr(this, name) for name in __all__})
    sys.modules["pytrec_eval"] = this


class _RepeatError(InputError, AssertionError):
    """The original asserts, and callers may catch that."""


def _parse(lines: Iterable[str], width: int, column: int, number: Callable[[str], T]) -> dict[str, dict[str, T]]:
    parsed: dict[str, dict[str, T]] = defaultdict(dict)
    for line, fields in enumerate(map(str.split, lines), 1):
        if len(fields) != width:
            if not fields or fields[0].startswith("#"):
                continue
            raise InputError(f"line {line} has {len(fields)} columns, not {width}")
        docs = parsed[fields[0]]
        if fields[2] in docs:
            raise _RepeatError(f"line {line}: document {shown(fields[2])} comes twice in query {shown(fields[0])}")
        try:
            docs[fields[2]] = number(fields[column])
        except ValueError:
            raise InputError(f"line {line}: cannot read {shown(fields[column])} as {number.__name__}") from None
    return parsed


def _keyed_measures(names: Iterable[str], rel: int) -> dict[str, Measure | None]:
    """By their keys in the result. `runid` and `relstring` are text in trec_eval, and 0 here as in the original."""
    parameters: dict[str, list[str]] = {}
    for given in [names] if isinstance(names, str) else names:
        for text in supported_nicknames.get(given, [given]):
            match = None if text in supported_measures else _WITH_PARAMETERS.match(text)
            if (name := match[1] if match else text) not in supported_measures:
                raise InputError(f"unsupported measure {shown(text)}")
            parameters.setdefault(name, []).extend(match[2].split(",") if match else ())
    measures: dict[str, Measure | None] = {}
    for name in filter(parameters.__contains__, NAMES):
        if name in ("runid", "relstring"):
            measures[name] = None
            continue
        # The original sorts any measure's parameters as text and drops repeats. Only lists can bear that.
        listed = parameters[name] if name == "utility" else sorted(set(parameters[name]))
        for measure in measures_of(name, ",".join(listed) or None, _CONVENTION, {"rel": rel}):
            measures[measure.label if measure.definition.at in measure.parameters else name] = measure
    return measures
