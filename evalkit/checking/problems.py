"""Problems, and the report that lists them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from evalkit.checking.kinds import ERRORS, WARNINGS
from evalkit.core.errors import counted
from evalkit.core.options import hint
from evalkit.core.origin import Origin, origins_to_dict
from evalkit.core.result_table import Table
from evalkit.core.results import Result


class Problem(NamedTuple):
    """An `error` stops a score or breaks a rule; a `warning` may make a score mislead."""

    severity: str
    kind: str
    file: str
    lines: tuple[int, ...]
    message: str


class Problems:
    """Counts every problem, but words only the first `limit` of each kind."""

    def __init__(self, limit: int = 100) -> None:
        self.limit = limit
        self.listed: list[Problem] = []
        self.counts: Counter[tuple[str, str]] = Counter()

    def add(self, severity: str, kind: str, file: str, message: str, lines: Sequence[int] = ()) -> None:
        self.add_each(severity, kind, file, [0], lambda _: (lines, message.removeprefix(f"{file}: ")))

    def add_each(
        self, severity: str, kind: str, file: str, items: Any, word: Callable[[Any], tuple[Sequence[int], str]]
    ) -> None:
        """A problem for each of `items`, whose lines and message `word` gives."""
        assert kind in ERRORS or kind in WARNINGS, f"describe {kind} in kinds.py"
        for item in items[: max(self.limit - self.counts[severity, kind], 0)]:
            lines, message = word(item)
            self.listed.append(Problem(severity, kind, file, tuple(map(int, lines)), message))
        if len(items):
            self.counts[severity, kind] += len(items)

    def total(self, severity: str) -> int:
        return sum(count for (each, _), count in self.counts.items() if each == severity)

    def in_order(self) -> list[Problem]:
        return sorted(self.listed, key=lambda each: (each.severity != "error", each.file, each.lines))

    def without(self, severity: str) -> "Problems":
        kept = Problems(self.limit)
        kept.listed = [each for each in self.listed if each.severity != severity]
        kept.counts.update({key: count for key, count in self.counts.items() if key[0] != severity})
        return kept


class Check(Result):
    """What `check` found.

    Attributes:
        ok: whether there is no error, or with `strict` no problem at all. It is also the truth of the result.
        errors, warnings: how many there are of each.
        problems: the problems up to the limit of each kind, errors first. Each has a `severity`, a `kind`, a `file`,
            its `lines` and a `message`.
        counts: `{kind: number}`, past the limit too.
        queries, rows: how many of the run's could be read.
        inputs: how the `run` and the `qrels` were read, each with its `format`, `columns` and `direction`.
        ties: `{label: {"worst", "score", "best"}}`, the range over all orders of tied documents.
        unjudged: `{"10": share, "100": share}` of the top documents that have no judgment, averaged over the judged
            queries that have results.
        cross_check: `{label: {"evalkit", "pytrec_eval", "largest_difference"}}`, if asked for.
        notices: a list of texts.
    """

    def __init__(
        self,
        problems: Problems,
        strict: bool,
        queries: int,
        rows: int,
        notices: list[str],
        inputs: Mapping[str, Origin],
        has_limit_option: bool = True,
        **figures: Any,
    ) -> None:
        self._has_limit_option = has_limit_option
        self.problems = problems.in_order()
        self.counts: Counter[str] = Counter()
        for (_, kind), count in problems.counts.items():
            self.counts[kind] += count
        self.errors = problems.total("error")
        self.warnings = self.counts.total() - self.errors
        self.ok = not self.errors and not (strict and self.warnings)
        self.queries, self.rows, self.notices, self.inputs = queries, rows, notices, inputs
        self.ties: dict[str, dict[str, float]] = figures.get("ties", {})
        self.unjudged: dict[str, float] = figures.get("unjudged", {})
        self.cross_check: dict[str, dict[str, float]] = figures.get("cross_check", {})

    def _verdict(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        names = ("ok", "errors", "warnings", "queries", "rows", "ties", "unjudged", "cross_check", "notices")
        problems = [problem._asdict() | {"lines": list(problem.lines)} for problem in self.problems]
        return {name: getattr(self, name) for name in names} | {
            "inputs": origins_to_dict(self.inputs),
            "counts": dict(self.counts),
            "problems": problems,
        }

    def to_table(self) -> Table:
        rows = [
            (each.severity, each.kind, each.file, ", ".join(map(str, each.lines)), each.message)
            for each in self.problems
        ]
        return Table(["severity", "kind", "file", "lines", "problem"], rows)

    def sections(self) -> Sequence[Table | str]:
        sections: list[Table | str] = [self.to_table()] if self.problems else []
        if unlisted := self.counts - Counter(problem.kind for problem in self.problems):
            more = ", ".join(f"{count:,} more {kind}" for kind, count in unlisted.items())
            sections.append(f"Not listed: {more}." + f" {hint('limit')} lists more." * self._has_limit_option)
        if any(each["best"] > each["worst"] for each in self.ties.values()):
            rows: list[list[Any]] = [
                [label, *each.values(), each["best"] - each["worst"]] for label, each in self.ties.items()
            ]
            sections.append(Table(["with ties", "worst", "score", "best", "range"], rows))
        elif self.ties:
            sections.append("Ties cannot move the scores.")
        if self.unjudged:
            shares = (f"{share:.1%} of the top {cutoff}" for cutoff, share in self.unjudged.items())
            sections.append(f"Unjudged: {', '.join(shares)}.")
        if self.cross_check:
            compared = [
                (label, each["evalkit"], each["pytrec_eval"], f"{each['largest_difference']:.1g}")
                for label, each in self.cross_check.items()
            ]
            sections.append(Table(["on shared queries", "evalkit", "pytrec_eval", "largest difference"], compared))
        size = f"{counted(self.rows, 'row')} of {counted(self.queries, 'query', 'queries')}"
        found = f"{counted(self.errors, 'error')} and {counted(self.warnings, 'warning')}"
        sections += [f"Read the {side} as {origin}." for side, origin in self.inputs.items()]
        return [*sections, f"{'Passed' if self.ok else 'Failed'}: {found} in {size}."]
