"""Join qrels in order of trust: the first to judge a document wins, and the others fill its holes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from evalkit.core.errors import InputError, counted, joined, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.model_marks import MODEL_LABELLED, distinct_marks
from evalkit.core.notices import warns
from evalkit.core.options import checked, hint
from evalkit.core.origin import MADE
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.inputs.load import load_qrels, qrels_in
from evalkit.inputs.options import QrelsReading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.source_types import QrelsSource
from evalkit.runs.write import write_qrels
from evalkit.scoring.sampled_qrels import if_bad, is_sample


class Part(NamedTuple):
    """Of its `labels`, some are `used`. Earlier qrels gave the others the `same` grade or a `different` one."""

    qrels: str
    labels: int
    used: int
    same: int
    different: int
    model_labelled: int


@dataclass(repr=False, eq=False)
class Merged(Result):
    """The joined `qrels`, and in `parts` what each input gave. It serves wherever qrels do.

    Of an input's `labels`, some were `used`. The others lost to an earlier one that was the `same` or `different`. The
    JSON has `parts`, and counts the `labels` and `queries`.
    """

    qrels: Qrels
    parts: list[Part]
    notices: list[str]

    def as_qrels(self) -> Qrels:
        """The merged qrels."""
        return self.qrels

    @property
    def overview(self) -> str:
        """How many labels there are, in words."""
        labels, queries = counted(len(self.qrels), "label"), counted(len(self.qrels.queries), "query", "queries")
        by_model = sum(part.model_labelled for part in self.parts)
        return f"{labels} for {queries}" + f", of which {by_model:,} model-labelled" * bool(by_model) + "."

    def to_dict(self) -> dict[str, Any]:
        counts = {"labels": len(self.qrels), "queries": len(self.qrels.queries)}
        return {"parts": [part._asdict() for part in self.parts], **counts, "notices": self.notices}

    def to_table(self) -> Table:
        return Table(Part._fields, self.parts)

    def sections(self) -> Sequence[Table | str]:
        return [self.to_table(), self.overview]


@warns
def merge(
    qrels: Sequence[QrelsSource] | Mapping[str, QrelsSource],
    *,
    same_scale: bool = False,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[QrelsReading],
) -> Merged:
    """Join qrels. For each query and document the first that judges it wins, and a model's labels keep their mark.

    Args:
        qrels: two or more, or `{name: qrels}`, the most trusted first.
        same_scale: go ahead although their grades span different ranges, as when few have been given so far.
        out: a file to write the result to, in the format that its suffix names.

    >>> merge([{"q": {"a": 1, "b": 0}}, {"q": {"a": 0, "c": 1}}]).qrels.to_dict()
    {'q': {'a': 1, 'b': 0, 'c': 1}}
    """
    given = checked(QrelsReading, options)
    named = list(qrels.items() if isinstance(qrels, Mapping) else [(None, it) for it in _listed(qrels)])
    if len(named) < 2:
        raise InputError("give two or more qrels, the most trusted first")
    inputs = [qrels_in(source) for _, source in named]
    if out is not None:
        check_output(out, force=force, inputs=inputs)
    every = [_loaded(source, name, number, given) for number, (name, source) in enumerate(named, 1)]
    notices = [notice for each in every for notice in each.notices if not notice.startswith(MODEL_LABELLED)]
    notices += _scale_notices(every, same_scale)
    merged, parts = every[0], [_part(every[0], every[0], 0, 0)]
    for later in every[1:]:
        numbers = IdIndex(merged.queries).find(later.queries)
        rows, earlier = IdIndex(merged.docs, merged.offsets).match(later.docs, numbers, later.sizes)
        notices += _pair_notices(merged, later, bool((numbers >= 0).any()), rows, earlier)
        same, is_new = int(np.count_nonzero(later.grades[rows] == merged.grades[earlier])), np.ones(len(later), bool)
        is_new[rows] = False
        parts.append(_part(later, new := later.keep(is_new), same, len(rows) - same))
        merged = Qrels.concatenate([merged, new.select(new.sizes.nonzero()[0])])
    merged = merged.replace(name="the merged qrels", lines=None, origin=MADE, notices=[])
    result = Merged(merged.checked(), parts, notices)
    if out is not None:
        write_qrels(result.qrels, out, force=force, inputs=inputs)
    return result


def _listed(qrels: Any) -> Sequence[Any]:
    return qrels if isinstance(qrels, list | tuple) else [qrels]


def _loaded(source: Any, name: str | None, number: int, reading: Mapping[str, Any]) -> Qrels:
    qrels = load_qrels(source, **reading).of_documents()
    usual = qrels.name if qrels.name != "qrels" or isinstance(source, str | os.PathLike) else f"qrels {number}"
    qrels = qrels.replace(name=str(name or usual))
    if qrels.strata is not None:
        raise InputError(f"{qrels.name}: is a sample with strata, which other labels have no place in")
    if is_sample(qrels):
        raise InputError(f"{qrels.name}: is a sample, with -1 for what was not drawn, and cannot be merged; {if_bad()}")
    return qrels


def _part(whole: Qrels, used: Qrels, same: int, different: int) -> Part:
    by_model = 0 if used.by_model is None else int(used.by_model.sum())
    return Part(whole.name, len(whole), len(used), same, different, by_model)


def _scales(qrels: Qrels) -> set[str]:
    """A model's is the one that it was given. Others show in their grades, where a negative one only marks junk."""
    marks = distinct_marks(qrels.judged_by)
    scales = {f"{mark.scale[0]} to {mark.scale[1]}" for mark in marks if mark.scale}
    if not scales:
        low, high = qrels.grades.clip(0).min(), qrels.grades.max()
        scales.add(f"{low:g} to {high:g}" + " with fractions" * bool((qrels.grades % 1).any()))
    return scales


def _scale_notices(every: Sequence[Qrels], same_scale: bool) -> list[str]:
    scales = list(map(_scales, every))
    if len(set().union(*scales)) == 1:
        return []
    ranges = joined(f"{' and '.join(sorted(own))} in {each.name}" for each, own in zip(every, scales, strict=True))
    if same_scale:
        return [f"took the grades for one scale, though they run from {ranges}"]
    convert = "evalkit convert IN OUT --grades 0=0,1=0,2=1,3=1"
    raise InputError(
        f"the grades run from {ranges}, so the scales may differ; bring them to one, as with {convert}, "
        f"or if some grades have just not been given, use {hint('same_scale', True)}"
    )


def _pair_notices(merged: Qrels, later: Qrels, shares_queries: bool, rows: Any, earlier: Any) -> list[str]:
    if not shares_queries:
        ids = f"it has ids like {samples(later.queries)} and they like {samples(merged.queries)}"
        return [f"{later.name} shares no query with the qrels before it; {ids}"]
    if merged.by_model is None:
        return []
    is_lost = merged.by_model[earlier] if later.by_model is None else merged.by_model[earlier] & ~later.by_model[rows]
    lost = counted(int(is_lost.sum()), "label")
    return [f"a model overrules {lost} of {later.name}; name the most trusted qrels first"] * bool(is_lost.any())
