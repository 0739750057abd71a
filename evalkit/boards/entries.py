"""One run's results, ready to be ranked on a leaderboard or stored for one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit.boards.curves import Curve, curves_of, named_measure
from evalkit.core.arrays import Floats
from evalkit.core.model_marks import MODEL_JUDGED, MODEL_SHARE
from evalkit.core.options import hint
from evalkit.core.result_table import Value
from evalkit.inputs.checksums import checksum
from evalkit.inputs.files import InputFile
from evalkit.measures import Measure
from evalkit.scoring.coverage import Coverage
from evalkit.scoring.estimated_scores import EstimatedScores
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.query_set import Judged
from evalkit.scoring.saved import SavedScores
from evalkit.scoring.scores import JUDGED
from evalkit.scoring.strata import means_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Entry:
    """A leaderboard shows only what its entries hold: with no `values` it has no intervals or tests.

    Attributes:
        run: the run's name.
        summary: `{label: value}`. The first label decides the rank.
        queries: the ids that `values` are for.
        values: `{label: one value per query}`.
        curves: by name, such as "nDCG@k".
        metadata: further columns, such as the team.
        checksum: of the run's file, or of each collection's.
        collections: on a board of several collections, the summary of each.
        qrels_fingerprint: that of its `Scores`. Entries that differ in it cannot be ranked together.
        coverage: what pooled qrels leave unjudged. It tells what is judged, so it is not for hidden qrels.
        estimated: its scores, if a sample of judgments estimates them. Such an entry cannot be stored.
    """

    run: str
    summary: Mapping[str, float]
    queries: Sequence[str] = ()
    values: Mapping[str, Floats] = field(default_factory=dict)
    curves: Mapping[str, Curve] = field(default_factory=dict)
    metadata: Mapping[str, Value] = field(default_factory=dict)
    checksum: str | Mapping[str, str] | None = None
    collections: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    notices: Sequence[str] = ()
    qrels_fingerprint: str | None = None
    coverage: Coverage = field(default_factory=dict)
    estimated: EstimatedScores | None = None

    @classmethod
    def from_values(cls, run: str, queries: Sequence[str], values: "Mapping[str, ArrayLike]", **fields: Any) -> "Entry":
        """With each measure's mean as its summary."""
        arrays = _arrays(values)
        return cls(run, {label: float(means_of(each)) for label, each in arrays.items()}, queries, arrays, **fields)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Entry":
        return cls(**{**data, "values": _arrays(data.get("values", {}))})

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        values = {label: each.tolist() for label, each in self.values.items()}
        stored = {name: value for name, value in vars(self).items() if name != "estimated"}
        return stored | {"queries": list(self.queries), "values": values, "notices": list(self.notices)}


def score_entry(
    run: str, evaluator: Evaluator, judged: Judged, *, curves: bool = True, coverage: bool = False, **fields: Any
) -> Entry:
    """The evaluator's measures and Judged@10, of what `evaluator.judge` gave."""
    scores = evaluator.measure(judged)
    summary, values = dict(scores.summary), dict(scores.values)
    if isinstance(scores, EstimatedScores):
        curves, fields["estimated"] = False, scores
    elif share := _judged_share(evaluator):
        values[JUDGED] = share(judged.ranking)
        summary[JUDGED] = share.summarise(values[JUDGED])
    if share := _model_share(evaluator):
        values[MODEL_JUDGED] = share(judged.ranking)
        summary[MODEL_JUDGED] = share.summarise(values[MODEL_JUDGED])
    drawn = curves_of(judged.ranking, evaluator) if curves else {}
    # Many entries can share one list of ids, given as `queries`.
    queries = fields.pop("queries", None) or scores.queries
    fields = {"notices": _without_share(scores.notices), "qrels_fingerprint": scores.qrels_fingerprint} | fields
    return Entry(run, summary, queries, values, drawn, coverage=scores.coverage if coverage else {}, **fields)


def saved_entry(run: str, evaluator: Evaluator, source: Any, *, details: bool = True) -> Entry:
    """As `score_entry`, of what `is_saved` accepts. It has no curves, which only the run could give."""
    saved = SavedScores(source)
    scores = saved.for_evaluator(evaluator)
    summary, values = dict(scores.summary), dict(scores.values)
    if share := _judged_share(evaluator):
        if (shares := scores.judged_shares) is None:
            fix = f"score the run with {hint('measures', JUDGED)} too"
            raise saved.refusal(f"these scores lack the {JUDGED} that a leaderboard shows; {fix}")
        values[JUDGED], summary[JUDGED] = shares, share.summarise(shares)
    if share := _model_share(evaluator):
        values[MODEL_JUDGED] = saved.values_of(share, evaluator)
        summary[MODEL_JUDGED] = share.summarise(values[MODEL_JUDGED])
    digest = checksum(source) if details and isinstance(source, InputFile) else None
    fields: dict[str, Any] = {"notices": _without_share(scores.notices), "qrels_fingerprint": scores.qrels_fingerprint}
    return Entry(run, summary, scores.queries, values, checksum=digest, coverage=scores.coverage, **fields)


def _judged_share(evaluator: Evaluator) -> Measure | None:
    """The measure to add. Qrels that mark answers within documents judge no chunk, so it would mean nothing."""
    share = named_measure(JUDGED)
    return share if share not in evaluator.measures and evaluator.qrels.match == "id" else None


def _model_share(evaluator: Evaluator) -> Measure | None:
    """The measure to add where a model gave some of the labels."""
    share = named_measure(MODEL_JUDGED)
    return share if evaluator.has_merged_labels and share not in evaluator.measures else None


def _without_share(notices: Sequence[str]) -> list[str]:
    """A column says it for each run."""
    return [notice for notice in notices if not notice.startswith(MODEL_SHARE)]


def _arrays(values: "Mapping[str, ArrayLike]") -> dict[str, Floats]:
    return {label: np.asarray(each, np.float64) for label, each in values.items()}
