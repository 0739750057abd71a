"""What came of asking a model to judge a pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalkit.core.errors import InputError, counted
from evalkit.core.model_marks import Mark
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import Table
from evalkit.core.results import Result

# Why a pair has no label, as JSON and as people are told.
CAUSES = {"invalid": "the reply is not a grade", "failed": "the call failed", "no_text": "a text is empty"}


@dataclass(repr=False, eq=False)
class ModelLabels(Result):
    """A model's labels. They serve wherever qrels do. The JSON also has the `model`, the `counts` and `dry_run`.

    Attributes:
        qrels: the labels, each with the model's mark. None after a dry run, or if there is no label.
        grades: `{grade: how many pairs got it}`.
        unjudged: a `query`, `doc`, `cause` and `detail` for each pair that is left without a label.
        cached: how many pairs had an answer from before.
        calls: how many were made, retries aside; after a dry run, how many would be.
        tokens: as the API counted them, or None; after a dry run, about how many the model would read.
        prompt: the template, and the other settings that the digest in `mark` stands for.
        example: after a dry run, the first text that would be sent.
    """

    mark: Mark
    prompt: dict[str, Any]
    pairs: int
    qrels: Qrels | None
    grades: dict[int, int]
    unjudged: list[dict[str, str]]
    cached: int
    calls: int
    tokens: int | None
    notices: list[str]
    is_dry_run: bool = False
    example: str | None = None

    @property
    def counts(self) -> dict[str, int]:
        """Of the pairs: all, `labelled`, and unjudged as `invalid`, `failed` or with `no_text`."""
        causes = [each["cause"] for each in self.unjudged]
        return {"pairs": self.pairs, "labelled": sum(self.grades.values())} | {it: causes.count(it) for it in CAUSES}

    def as_qrels(self) -> Qrels:
        """The labels as qrels. A dry run, or a model that gave no label, is refused."""
        if self.qrels is None:
            raise InputError("a dry run gives no labels" if self.is_dry_run else "the model gave no label")
        return self.qrels

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.mark.model,
            "prompt": {"digest": self.mark.prompt, **self.prompt},
            **self.counts,
            "grades": {str(grade): count for grade, count in self.grades.items()},
            **{name: getattr(self, name) for name in ("unjudged", "cached", "calls", "tokens")},
            "dry_run": self.is_dry_run,
            **({"example": self.example} if self.is_dry_run else {}),
            "notices": self.notices,
        }

    def to_table(self) -> Table:
        if self.is_dry_run:
            return Table(["pairs", "cached", "calls", "tokens"], [[self.pairs, self.cached, self.calls, self.tokens]])
        rows = [[f"grade {grade}", count] for grade, count in self.grades.items()]
        rows += [[f"unjudged: {text}", count] for name, text in CAUSES.items() if (count := self.counts[name])]
        return Table(["label", "pairs"], rows)  # type: ignore[arg-type]

    def sections(self) -> Sequence[Table | str]:
        return [self.overview] if self.is_dry_run else [self.to_table(), self.overview]

    @property
    def overview(self) -> str:
        """The labels and the calls that they took, in words."""
        calls, pairs = counted(self.calls, "call"), counted(self.pairs, "pair")
        cached = f" The cache had answers for {counted(self.cached, 'pair')}." * bool(self.cached)
        if self.is_dry_run:
            return f"Judging {pairs} would take {calls}, with about {self.tokens:,} tokens to read.{cached}"
        tokens = f" and {self.tokens:,} tokens" if self.tokens else ""
        labelled = f"{self.counts['labelled']:,} of {pairs}"
        return f"{labelled} are model-labelled by {self.mark.title}, after {calls}{tokens}.{cached}"
