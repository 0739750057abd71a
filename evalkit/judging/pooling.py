"""Choose which documents to judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack, get_args

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Ints
from evalkit.core.errors import InputError, counted, require_choice, require_count, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, hint, refuse_unused
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.core.run import BLOCK_ROWS, Run
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import QrelsReading, Reading
from evalkit.inputs.output import PathLike, check_output, open_output, table_format
from evalkit.inputs.roles import SampleError
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.sample_sheet import CLUE_DEPTH, SampleSheet
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.judging.sample_result import Sample
from evalkit.runs.ballots import Ballots
from evalkit.runs.options import JudgedRankingOptions, PoolMethod
from evalkit.runs.ranked_reader import check_persistence
from evalkit.runs.ranked_runs import RankedRuns
from evalkit.scoring.order import ScoreOrder
from evalkit.scoring.sampled_qrels import drawn
from evalkit.scoring.settings import QRELS_ONLY, option_files

if TYPE_CHECKING:
    from evalkit.judging.sheets import Sheet

_DEFAULT_DEPTH, _DEFAULT_P = 10, 0.8
_OPTIONS_OF = {
    "depth": ["unjudged", "p"],
    "rbp": ["unjudged", "p", "budget", "max_per_query"],
    "sample": ["budget", "model_qrels", "extend", "seed"],
}


@dataclass(repr=False, eq=False)
class Pool(Result):
    """The documents to judge. Those of a query are in order of id, which tells an assessor nothing about the runs.

    The JSON has the `pool` as `{query: [document]}`, its `size` and the `settings`.
    """

    run: Run
    votes: Ints
    best_ranks: Ints
    settings: dict[str, Any]
    notices: list[str]

    @property
    def documents(self) -> dict[str, list[str]]:
        """`{query: [document]}`."""
        return {query: list(docs) for query, docs in self.run.to_dict().items()}

    @property
    def size(self) -> int:
        return len(self.run)

    def to_dict(self) -> dict[str, Any]:
        return {"pool": self.documents, "size": self.size, "settings": self.settings, "notices": self.notices}

    def to_table(self) -> Table:
        return self._table(0, len(self.run.queries))

    def sections(self) -> Sequence[Table | str]:
        return [self.to_table(), self.overview]

    @property
    def overview(self) -> str:
        sizes = self.run.sizes
        queries = counted(len(sizes), "query", "queries")
        each = f"{sizes.min():,} to " * bool(sizes.min() < sizes.max()) + f"{sizes.max():,}"
        return f"{counted(self.size, 'document')} to judge for {queries}, {each} each."

    def _table(self, first: int, stop: int) -> Table:
        """Of queries `first` up to `stop`."""
        run, rows = self.run.span(first, stop), slice(self.run.offsets[first], self.run.offsets[stop])
        queries = np.array(run.queries.tolist(), object).repeat(run.sizes)
        columns: list[Any] = [queries, run.docs, self.votes[rows], self.best_ranks[rows], run.scores]
        return Table(["query", "doc", "runs", "best_rank", "weight"], ColumnRows(*(each.tolist() for each in columns)))

    def pieces(self, format: str) -> Iterator[str]:
        """The lines of a file, some at a time, so that millions of rows are never all Python objects at once."""
        if format not in ("csv", "tsv"):
            yield self.render(format)
            return
        for first, stop in segments.batches(self.run.offsets, BLOCK_ROWS):
            text = self._table(first, stop).render(format)
            if lines := text.partition("\n")[2] if first else text:
                yield lines


@warns
def pool(
    runs: Runs,
    depth: int | None = None,
    *,
    method: PoolMethod = "depth",
    p: float = _DEFAULT_P,
    budget: int | None = None,
    max_per_query: int | None = None,
    unjudged: QrelsSource | None = None,
    model_qrels: QrelsSource | None = None,
    extend: Any = None,
    seed: int | None = None,
    collection: Any = None,
    query_field: str | None = None,
    fields: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[JudgedRankingOptions],
) -> "Pool | Sample | Sheet":
    """The documents that assessors should judge, so that these runs can be scored.

    Args:
        runs: files, folders, patterns or runs in memory, or `{name: run}`.
        depth: how far down each ranking to go: by default 10, or with "rbp" to the end.
        method: "depth" takes every document within the depth. "rbp" takes those with the highest sum over the runs of
            (1 - p) p^(rank - 1): `budget` of them in all, or `max_per_query` for each query, or within both.
            "sample" draws `budget` of those within the depth at random, as a sheet from which `score`, `compare` and
            `leaderboard` estimate what judging them all would give.
        unjudged: qrels whose judged documents are left out, before any budget is spent.
        model_qrels: a model's labels of the pool, which help a sample to spend its budget well.
        extend: an earlier sample. Its grades are kept and guide the draw, and these runs join its pool.
        seed: of the draw.
        collection: makes the result a sheet, with the texts and an empty `grade`. Where it has no queries, their texts
            come from the file `queries`.
        query_field: the column or topic field that is a query's text.
        fields: the texts of a document, by default its title and body.
        out: a file to write the pool to, as JSON or CSV if its name says so, and otherwise as TSV.

    >>> pool([{"q1": ["a", "b", "c"]}, {"q1": ["d", "a", "b"]}], depth=2, unjudged={"q1": {"b": 0}}).documents
    {'q1': ['a', 'd']}
    """
    given = checked(JudgedRankingOptions, options)
    if unjudged is None:
        unused = [name for name in QRELS_ONLY if extend is None or name != "grades"]
        refuse_unused(given, unused, f"is for the qrels of {hint('unjudged')}, and there are none")
    require_choice("method", method, get_args(PoolMethod))
    own: dict[str, Any] = {"budget": budget, "max_per_query": max_per_query, "unjudged": unjudged}
    own |= {"model_qrels": model_qrels, "extend": extend, "seed": seed, "p": None if p == _DEFAULT_P else p}
    refuse_unused(
        own, [name for name in own if name not in _OPTIONS_OF[method]], f"is not for {hint('method', method)}"
    )
    if method != "depth" and budget is None and max_per_query is None:
        sizes = hint("budget") + f" or {hint('max_per_query')}" * (method == "rbp")
        raise InputError(f"{hint('method', method)} goes with {sizes}, to say how many documents to take")
    require_count("the seed", seed, 0)
    require_count("the budget", budget)
    require_count("the most for a query", max_per_query)
    check_persistence(p)
    earlier = None if extend is None else _sheet(extend, given)
    if depth is None and method != "rbp":
        depth = _DEFAULT_DEPTH if earlier is None else earlier.design.depth
    other_inputs, notices = [unjudged, model_qrels, extend, *option_files(options)], list[str]()
    named = name_runs(runs, other_inputs, notices)
    inputs = [*named.values(), *other_inputs]
    if out is not None:
        format = table_format(out, default="tsv")
        if method == "sample" and format not in ("csv", "tsv"):
            raise InputError(f"{out}: a sample is a sheet to fill in, so write it as .csv or .tsv")
        check_output(out, force=force, inputs=inputs)
    texts = {"query_field": query_field, "fields": fields, "encoding": given.get("encoding")}
    if collection is None:
        refuse_unused(texts, ["query_field", "fields"], f"is for a {hint('collection')}, and there is none")
    else:
        from evalkit.judging import sheets

        collection = sheets.open_collection(collection, given, out)
    ranked_runs = RankedRuns(named, max(depth or 0, CLUE_DEPTH) if method == "sample" else depth, given)
    notices += [*ranked_runs.notices, *ranked_runs.missing_queries()]
    settings = {
        "method": method,
        "depth": depth,
        "p": p,
        "budget": budget,
        "max_per_query": max_per_query,
        "runs": list(named),
    }
    result: Pool | Sample
    if method == "sample":
        from evalkit.judging.sampling import draw_sample

        design, grades = draw_sample(
            ranked_runs, depth or 0, budget or 0, earlier, model_qrels, given | {"seed": seed}, notices
        )
        result = Sample(design, grades, settings | {"seed": seed or 0}, notices)
        if earlier:
            from evalkit.judging.pairs import added_columns

            kept, blanks = earlier.order[: design.settled].tolist(), [""] * (result.size - design.settled)
            result.added = {
                name: [it[row] for row in kept] + blanks for name, it in added_columns(earlier.table).items()
            }
            if collection is None and "text" in earlier.table.names:
                notices.append(
                    f"{earlier.name} has texts and the new sheet has none; add {hint('collection')} for them"
                )
    else:
        qrels = None if unjudged is None else drawn(load_qrels(unjudged, **among(QrelsReading, given)).of_documents())
        run, votes, best_ranks = _candidates(ranked_runs, p, qrels, notices)
        if method == "rbp":
            wanted = _heaviest(run, budget, max_per_query)
            run, votes, best_ranks = run.keep(wanted), votes[wanted], best_ranks[wanted]
        result = Pool(run, votes, best_ranks, settings, notices)
    if collection is not None:
        sheet = sheets.Sheet.of(result, collection, texts)
        sheet.notices += [] if out is None else sheets.write_sheet(sheet.pairs, out, force=force)
        return sheet
    if out is not None:
        with open_output(out, force=force, inputs=inputs) as file:
            file.writelines(f"{piece}\n".encode() for piece in result.pieces(format))
    return result


def _sheet(source: Any, options: dict[str, Any]) -> SampleSheet:
    try:
        name = load_qrels(source, encoding=options.get("encoding")).name
    except SampleError as sample:
        return SampleSheet(sample.table, Reading.split(options)[0].grade_words())
    raise InputError(f"{name}: is not a sheet that {hint('method', 'sample')} drew, so it cannot be extended")


def _candidates(ranked_runs: RankedRuns, p: float, qrels: Qrels | None, notices: list[str]) -> tuple[Run, Ints, Ints]:
    """The unjudged documents in order of id, with their weights as scores; their votes; and their best ranks."""
    if qrels is not None:
        in_qrels, judged = IdIndex(qrels.queries).find(ranked_runs.queries), IdIndex(qrels.docs, qrels.offsets)

    def weigh(ballots: Ballots, queries: Ints) -> tuple[Run, Ints, Ints, int]:
        run = ballots.candidates.replace(values=ballots.total((1 - p) * p ** (ballots.ranks - 1)))
        wanted = np.ones(len(run), bool)
        if qrels is not None:
            wanted[judged.match(run.docs, in_qrels[queries], run.sizes)[0]] = False
        run = run.keep(wanted)
        order = run.docs.order(run.offsets)
        rows, best_ranks = wanted.nonzero()[0][order], ballots.per_candidate(np.minimum, ballots.ranks)
        return run.take(order, run.offsets), ballots.votes[rows], best_ranks[rows], len(wanted) - len(run)

    parts, votes, best_ranks, judged_counts = zip(*ranked_runs.map_blocks(weigh), strict=True)
    run = Run.concatenate(parts)
    if qrels is not None and len(new := (in_qrels < 0).nonzero()[0]):
        queries = counted(len(new), "query has", "queries have")
        notices.append(
            f"{queries} no judgments yet ({hint('queries')} leaves any out): {samples(run.queries.take(new[:4]))}"
        )
    if qrels is not None and not any(judged_counts):
        ids = f"the runs have ids like {samples(run.docs)} and the qrels like {samples(qrels.docs)}"
        notices.append(f"no pooled document is judged; {ids}")
    return run, np.concatenate(votes), np.concatenate(best_ranks)


def _heaviest(run: Run, budget: int | None, max_per_query: int | None) -> Bools:
    """Equal weights go by the one ordering within a query, and by turns between queries."""
    rows = ScoreOrder(run.offsets, run.scores).rows(run.docs.take)
    places = segments.positions(run.offsets)
    is_within = places < min(budget or len(run), max_per_query or len(run))
    rows, places = rows[is_within], places[is_within]
    wanted = np.zeros(len(run), bool)
    wanted[rows if budget is None else rows[np.lexsort((places, -run.scores[rows]))[:budget]]] = True
    return wanted
