"""Qrels: the grade of each judged document of each query."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, counted
from evalkit.core.grouped import Grouped, whole_if_possible
from evalkit.core.ids import Ids
from evalkit.core.model_marks import MODEL_LABELLED, is_marked, model_notices, no_marks
from evalkit.core.notices import Shareable
from evalkit.core.options import hint

if TYPE_CHECKING:
    from evalkit.core.qrels_groups import GroupTable

MATCHES = ("id", "span", "page", "text")
# The `details` that each needs.
DETAILS_OF = dict(zip(MATCHES, [(), ("start", "end"), ("first_page", "last_page"), ("text",)], strict=True))


def _remedies() -> str:
    highest, mean = (hint("convention", name) for name in ("trec-genomics", "codesearchnet"))
    return (
        "; if these are of subtopics, add a measure that reads them, such as alpha_nDCG@20; if of assessors, merge "
        "them with evalkit vote, from a file for each or a table with an assessor column; "
        f"{highest} takes the highest grade, and {mean} the mean"
    )


class Qrels(Grouped):
    """`dataset_id` names the ir_datasets collection that they belong to, if any.

    As read, rows may name their subtopic or judgment group in `groups`, and for preferences a set within that in
    `subgroups`. Once checked with `grouped=True` there is one row per document, and `by_group` holds those rows.
    Unless `match` is `id`, each row is an answer within a document, which `details` gives by `span`, `page` or `text`.
    If a model gave any label, `judged_by` has its mark for each such row, and is empty for the others.
    Sampled qrels may name the part of the pool that each row was drawn from, in `strata`.
    """

    value_name = "grade"
    match = "id"
    dataset_id: str | None = None
    groups: Ids | None = None
    subgroups: Ids | None = None
    judged_by: Ids | None = None
    strata: Ids | None = None
    by_group: "GroupTable | None" = None
    _is_checked = False

    @classmethod
    def from_grouped_rows(
        cls,
        queries: Ids,
        docs: Ids,
        grades: Floats,
        groups: Ids,
        subgroups: Ids | None = None,
        *,
        lines: Ints | None = None,
        name: str = "",
        **labels: Ids | None,
    ) -> Self:
        """From columns of equal length, in any order."""
        offsets = segments.offsets_at(queries.changes())
        qrels = cls(queries.take(offsets[:-1]), offsets, docs, np.asarray(grades, np.float64), lines=lines, name=name)
        return qrels.replace(groups=groups, subgroups=subgroups, **labels)._join_repeated_queries()

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if any(part.judged_by is not None for part in parts):
            parts = [part.replace(judged_by=part.judged_by or no_marks(len(part))) for part in parts]
        if any(part.strata is None for part in parts):
            parts = [part.replace(strata=None) for part in parts]
        labels = {name: Ids.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._labels()}
        return super().concatenate([parts[0].replace(**labels), *parts[1:]])

    @property
    def grades(self) -> Floats:
        return self.values

    @property
    def by_model(self) -> Bools | None:
        """Per row, whether a model gave the label. None if it gave none."""
        return None if self.judged_by is None or not (flags := is_marked(self.judged_by)).any() else flags

    @property
    def stratum_numbers(self) -> Ints | None:
        """Per row, in the order of the strata's names, so that sums over them do not depend on that of the rows."""
        if self.strata is None:
            return None
        codes, firsts = self.strata.factorize()
        return segments.inverse(self.strata.take(firsts).order())[codes]

    def take(self, rows: Ints | slice, offsets: Ints, queries: Ids | None = None) -> Self:
        labels = {name: ids.take(rows) for name, ids in self._labels().items()}
        return super().take(rows, offsets, queries).replace(**labels, by_group=None)

    def compact(self) -> Self:
        return super().compact().replace(**{name: ids.compact() for name, ids in self._labels().items()})

    def to_dict(self) -> dict[str, dict[str, float]]:
        """`{query: {document: grade}}`. Whole grades are ints, as pytrec_eval and ir_measures demand."""
        return {
            query: {doc: int(grade) if grade.is_integer() else grade for doc, grade in docs.items()}
            for query, docs in super().to_dict().items()
        }

    def of_documents(self) -> Self:
        """For a job that knows only whole documents."""
        if self.match != "id":
            cause = f"marks answers by {self.match}, and only scoring can use those"
            raise InputError(f"{self.name}: {cause}; {hint('match', 'id')} takes their documents instead")
        return self

    def _columns(self) -> dict[str, Any]:
        groups = {"subtopic_id": self.groups.tolist()} if self.groups is not None else {}
        marks = {"judged_by": self.judged_by.tolist()} if self.judged_by is not None else {}
        strata = {"stratum": self.strata.tolist()} if self.strata is not None else {}
        return {"relevance": whole_if_possible(self.grades)} | groups | marks | strata | super()._columns()

    def to_pandas(self) -> Any:
        """A row for each judgment: `query_id`, `doc_id`, `relevance`, and any `subtopic_id`, span or text."""
        return Grouped.to_pandas(self.by_group.rows if self.by_group else self)

    def checked(self, grouped: bool = False) -> "Qrels":
        """With one row per query and document. A repeated judgment counts once; conflicting ones are refused.

        With `grouped`, only a conflict within a group is refused, and a document's own row has its highest grade.
        """
        if self.by_group is not None:
            return self
        if not len(self):
            raise InputError(f"{self.name}: the qrels are empty")
        if not (is_finite := np.isfinite(self.grades)).all():
            raise self.refusal(int(is_finite.argmin()), "the grade is not finite")
        qrels = self if self.sizes.all() else self.select(self.sizes.nonzero()[0])
        if grouped and self.match != "id":
            raise InputError(f"{self.name}: answers that are marked by {self.match} have no subtopics")
        if not grouped:
            return qrels.without_repeats(qrels.repeats()).replace(_is_checked=True)._noting_models()
        if self._is_checked:
            raise InputError(f"{self.name} was loaded without its groups; pass the file, or load it with grouped=True")
        from evalkit.core.qrels_groups import merge_groups

        return merge_groups(qrels)._noting_models()

    def without_repeats(self, repeats: tuple[Ints, Ints] | None) -> Self:
        """`repeats` holds the rows that judge something again, and the rows that judged it first."""
        if repeats is None:
            return self
        later, first = repeats
        if (conflicts := self.grades[later] != self.grades[first]).any():
            row, earlier = min(zip(later[conflicts].tolist(), first[conflicts].tolist(), strict=True))
            cause = f"judged both {self.grades[earlier]:g} and {self.grades[row]:g}"
            fix = "; join labels with evalkit merge, where the first wins" if self.judged_by else _remedies()
            raise self.refusal(row, cause + fix * (self.groups is None), earlier)
        wanted = np.ones(len(self), bool)
        wanted[later] = False
        return self.keep(wanted).replace(notices=[*self.notices, *repeated_notices(self.name, len(later))])

    def _noting_models(self) -> Self:
        if self.judged_by is None:
            return self
        others = [notice for notice in self.notices if not notice.startswith(MODEL_LABELLED)]
        return self.replace(notices=[*others, *model_notices(self.name, self.judged_by)])

    def _labels(self) -> dict[str, Ids]:
        names = ("groups", "subgroups", "judged_by", "strata")
        return {name: ids for name in names if (ids := getattr(self, name)) is not None}


def repeated_notices(name: str, count: int) -> list[str]:
    repeats = counted(count, "repeated judgment counts", "repeated judgments count")
    return [Shareable(f"{name}: {repeats} once")] if count else []
