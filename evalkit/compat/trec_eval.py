"""trec_eval's output, byte for byte: that of version 10.0, or of 9.0.8 under the trec_eval9 convention.

The two versions differ in these ways:

- Version 10.0 compares scores in float64, and 9.0.8 in float32.
- For an interpolated recall, 10.0 rounds recall times R to the nearest number of documents, where R is the number of
  relevant ones. 9.0.8 adds 0.9 and rounds down.
- Only 10.0 has `rbp`, `rbp_resid` and `unj` in `all_trec`.
- With `-q -c`, only 10.0 prints a query that the run lacks.
- With `-c`, 10.0 adds up the queries' `num_rel`. 9.0.8 counts all grades above 0, whatever `-l` is.

The stand-in keeps these habits of trec_eval, which `evalkit score` does not have. The first four get a notice.

- Judged queries that the run lacks are left out, unless you give `-c`.
- Columns after a run's sixth are ignored.
- Only a measure's first parameters count, so `-m P.5 -m P.10` prints `P_5` alone.
- A grade of 1.5 is read as 1.
- The preference measures put tied scores in order of ascending id. All others use descending id.
- `Rndcg` is 0 for a query with no grade that reaches `-l`.

It differs from trec_eval on purpose in these ways:

- A score or grade that is not a number is refused with its line, as is text that is not UTF-8. trec_eval reads on.
- The same judgment twice counts once. trec_eval stops.
- 0 / 0 gives 0 and not `nan`, as in interpolated precision when `-J` leaves nothing.
- The ideal ranking is ordered by gain. trec_eval can misorder gains less than 1 apart, as in `ndcg.1=0.7,2=0.2`.
- The points of `11pt_avg` are sorted. If they are out of order, trec_eval can take the precision at another point.
- Under `-c`, `utility` with weights scores a missing query as an empty ranking. Version 10 scores a made-up document.
- `rbp` starts two variables at 0, as trec_eval's stored outputs do. Version 10.0 leaves them unset.
- A gain for a negative level, `-M0` and a negative `-l` are refused. So are `-D`, for debugging, and the obsolete `-o`.
- Compressed files, an ir_datasets id as the qrels and `--duplicates best` are accepted.
- The exit status on bad input is always 2, where trec_eval's is from 1 to 10.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evalkit.compat.trec_files import QRELS_KINDS, RunFile, read_judgments, read_means
from evalkit.compat.trec_measures import NAMES, measures_of, members, takes_parameters, trec_values
from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, shown
from evalkit.core.qrels import Qrels
from evalkit.inputs.load import OpenRun
from evalkit.measures import JudgedRanking, Measure
from evalkit.measures.parameters import MAX_CUTOFF, read_number
from evalkit.measures.sets import SETS
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.sampled_qrels import SAMPLED

_NO_ZSCORE = -1_000_000.0
_QUERIES_AT_ONCE = 1024


class Options(NamedTuple):
    """trec_eval's options, in the order of its help: -q -m -c -l -n -N -M -J -R -Z; and two of evalkit's own."""

    per_query: bool = False
    measures: Sequence[str] = ()
    complete: bool = False
    rel: int = 1
    summary: bool = True
    documents: int = 0
    depth: int | None = None
    judged_only: bool = False
    qrels_format: str = "qrels"
    zscores: str | None = None
    convention: str = "default"
    duplicates: str = "error"


class _Column(NamedTuple):
    """A line of each query's block and of the summary. Without `values` or `total` it is left out of that part."""

    label: str
    form: str
    values: Sequence[Any] | Floats | None
    total: object | None


class Report:
    """Scores a run; `chunks` then gives the text, and `notices` what belongs on standard error."""

    def __init__(self, qrels_source: str, run_source: str, options: Options) -> None:
        if qrels_source == run_source == "-":
            raise InputError("only one of the qrels and the run can come from standard input")
        self._options = options
        self.notices: list[str] = []
        wanted = self._wanted()
        measures = self._measures(wanted)
        self._means = None if options.zscores is None else read_means(options.zscores)
        qrels, run = read_judgments(qrels_source, options.qrels_format), RunFile(run_source)
        ranking, queries = self._judge(qrels, run)
        self._is_present: Bools = ranking.retrieved > 0
        if options.judged_only and QRELS_KINDS[options.qrels_format] != "preferences":
            ranking = ranking.judged_only

        ids = qrels.queries.take(queries)
        self._order, self._queries = ids.order(), ids.tolist()
        self._columns: list[_Column] = []
        for name, suffix in wanted.items():
            if name == "runid":
                self._columns.append(_Column(name, "%s", None, run.tag))
            elif name == "relstring":
                label = name if suffix is None else f"{name}_{suffix}"
                self._columns.append(_Column(label, "'%s'", _grade_strings(ranking, suffix), None))
            else:
                self._columns += [self._column(measure, ranking) for measure in measures[name]]

    def chunks(self) -> Iterator[str]:
        columns = [column for column in self._columns if column.values is not None]
        if self._options.per_query and columns:
            block = "".join(_line(column, "\0") for column in columns)
            shown_queries = self._order[self._is_present[self._order]] if self._is_version_9 else self._order
            arrays = [np.asarray(column.values) for column in columns]
            for start in range(0, len(shown_queries), _QUERIES_AT_ONCE):
                queries = shown_queries[start : start + _QUERIES_AT_ONCE]
                rows = zip(
                    queries.tolist(), zip(*(each[queries].tolist() for each in arrays), strict=True), strict=True
                )
                yield "".join((block % row).replace("\0", self._queries[query]) for query, row in rows)
        if self._options.summary:
            yield "".join(_line(column, "all") % column.total for column in self._columns if column.total is not None)

    @property
    def _is_version_9(self) -> bool:
        return self._options.convention == "trec_eval9"

    def _wanted(self) -> dict[str, str | None]:
        """Each measure's parameters, if it has any, in the order of printing."""
        wanted: dict[str, str | None] = {}
        for text in self._options.measures or ["official"]:
            name, dot, suffix = text.partition(".")
            if name not in SETS and name not in NAMES:
                raise InputError(f"trec_eval has no measure {shown(text)}; {_suggestion(text)}")
            for member in members(name, self._options.convention) if name in SETS else [name]:
                wanted.setdefault(member, None)
            if dot and (name in SETS or not takes_parameters(name)):
                self.notices.append(f"-m {shown(text)}: {name} takes no parameters, so they are ignored")
            elif dot and wanted[name] not in (None, suffix):
                self.notices.append(f"-m {shown(text)} is ignored, as in trec_eval: only the first -m {name}.* counts")
            elif dot:
                wanted[name] = suffix
        return {name: wanted[name] for name in NAMES if name in wanted}

    def _measures(self, wanted: dict[str, str | None]) -> dict[str, list[Measure]]:
        options, measures = self._options, {}
        settings = {"rel": options.rel, "documents": options.documents}
        for name in [name for name in wanted if name not in ("runid", "relstring")]:
            measures[name] = measures_of(name, wanted[name], options.convention, settings)
        for name in [name for name in wanted if name not in ("runid", "num_q")]:
            kind = measures[name][0].definition.qrels if name in measures else "plain"
            if kind != QRELS_KINDS[options.qrels_format]:
                formats = " or ".join(f"-R {format}" for format, each in QRELS_KINDS.items() if each == kind)
                raise InputError(f"measure {name} needs {formats}, not -R {options.qrels_format}")
        return measures

    def _judge(self, qrels: Qrels, file: RunFile) -> tuple[JudgedRanking, Ints]:
        options, ties = self._options, "id"
        run: OpenRun = file.open()
        if QRELS_KINDS[options.qrels_format] == "preferences":
            # For preferences alone, trec_eval puts tied scores in order of rising id.
            loaded = run.load()
            run, ties = loaded.take(loaded.docs.order(loaded.offsets), loaded.offsets), "file"
        queries = "judged" if options.complete else "shared"
        settings: dict[str, Any] = {
            "duplicates": options.duplicates,
            "convention": options.convention,
            "queries": queries,
            "depth": options.depth,
            "ties": ties,
        }
        judged = Evaluator(qrels, "NumQ", strict=False, **settings).judge(run)
        # Advice on evalkit's own measures and options is of no use here.
        self.notices += [notice for notice in judged.notices if not notice.startswith(SAMPLED)]
        if qrels.grades.max() < options.rel:
            self.notices.append(f"no grade reaches -l{options.rel}, so nothing is relevant")
        return judged.ranking, judged.queries

    def _column(self, measure: Measure, ranking: JudgedRanking) -> _Column:
        values, aggregate, label = (
            trec_values(measure, ranking, self._options.rel),
            measure.definition.aggregate,
            measure.label,
        )
        if self._means is not None and label != "num_q":
            values = self._zscores(label, values)
        summed = values
        if self._is_version_9 and self._options.complete:
            # Version 9 never visits a missing query, and then counts relevant documents without regard to -l.
            if label == "num_rel":
                summed = ranking.judgments.relevant(1)
            elif label != "num_q" and aggregate != "geometric":
                summed = np.where(self._is_present, values, 0.0)
        total = np.add.accumulate(summed[self._order])[-1] / (1 if aggregate == "sum" else len(values))
        is_summary_only = aggregate == "geometric" or label == "num_q"
        return _Column(
            label if self._means is None else f"Z{label:<22}",
            "%d" if aggregate == "sum" and self._means is None else "%6.4f",
            None if is_summary_only else values,
            np.exp(total) if aggregate == "geometric" else total,
        )

    def _zscores(self, label: str, values: Floats) -> Floats:
        assert self._means is not None
        mean, deviation = np.array([self._means.get((query, label), (np.nan, 0)) for query in self._queries]).T
        without_spread = np.where(values == mean, 0.0, _NO_ZSCORE)
        zscores: Floats = np.divide(values - mean, deviation, out=without_spread, where=deviation != 0)
        return zscores


def _line(column: _Column, query: str) -> str:
    return f"{column.label:<22}\t{query}\t".replace("%", "%%") + column.form + "\n"


def _grade_strings(ranking: JudgedRanking, suffix: str | None) -> list[str]:
    """A character per rank: the grade, or > past 9, or . if it is negative, or - if there is none."""
    depth = 10 if suffix is None else read_number(suffix)
    if not 0 <= depth <= MAX_CUTOFF:
        raise InputError(f"measure relstring.{shown(str(suffix))}: give a number of ranks, as in relstring.20")
    ranking = ranking.cut(int(depth))
    offsets = segments.offsets_of(ranking.retrieved)
    characters = np.full(offsets[-1], ord("-"), np.uint8)
    symbols = np.frombuffer(b".0123456789>", np.uint8)
    characters[offsets[ranking.query] + ranking.rank - 1] = symbols[ranking.grade.clip(-1, 10).astype(np.int64) + 1]
    text, edges = characters.tobytes().decode(), offsets.tolist()
    return [text[start:stop] for start, stop in pairwise(edges)]


def _suggestion(text: str) -> str:
    from difflib import get_close_matches

    stem, _, number = text.rpartition("_")
    if stem in NAMES and number[:1].isdigit():
        return f"did you mean {stem}.{number}?"
    known = {name.lower(): name for name in (*NAMES, *SETS)}
    close = [] if "@" in text else get_close_matches(text.partition(".")[0].lower(), known, n=1)
    return f"did you mean {known[close[0]]}?" if close else "evalkit score takes more names and measures"
