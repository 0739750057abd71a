"""Runs to beat: lexical rankers, and learnt ones that are cross-validated by query."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from evalkit.comparing.board_plan import is_board_file
from evalkit.core import segments
from evalkit.core.errors import InputError, counted, require_count
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.id_index import IdIndex
from evalkit.core.notices import warns
from evalkit.core.options import hint, refuse_unused
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.output_folder import check_folder, rewriting
from evalkit.learning.folds import cross_validated_scores, require_three_folds
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import make_ranker
from evalkit.retrieval.features import CANDIDATES, feature_rows
from evalkit.retrieval.indexing import Task, open_task, split_options
from evalkit.retrieval.models import BM25, K1, MU, B
from evalkit.retrieval.options import TaskOptions
from evalkit.retrieval.searching import DEPTH, rank
from evalkit.runs.cross_validation import FOLDS
from evalkit.runs.tail import with_tail
from evalkit.runs.write import write_run
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.order import ranked
from evalkit.scoring.scores import Scores

LEXICAL = ("bm25", "ql", "rm3", "tfidf", "rocchio-prf")
LEARNT = ("rocchio-centroid", "knn", "svm", "ranksvm", "irsvm")


@dataclass(repr=False)
class Baselines(Result):
    """`runs` and `scores` go by the rankers' names. There are no scores where the collection has no qrels.

    The JSON has `runs`, `settings` and `notices`. Each run has its name as `run`, its `file`, and a `summary` by
    measure.
    """

    runs: dict[str, Run]
    scores: dict[str, Scores]
    files: dict[str, str]
    settings: dict[str, Any]
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        runs = [{"run": name, "file": self.files.get(name), "summary": self._summary(name)} for name in self.runs]
        return {"runs": runs, "settings": self.settings, "notices": self.notices}

    def to_table(self) -> Table:
        labels = self._summary(next(iter(self.runs)))
        return Table(["run", *labels], [[name, *self._summary(name).values()] for name in self.runs])

    def _summary(self, name: str) -> dict[str, float]:
        return self.scores[name].summary if self.scores else {}


@warns
def baselines(
    collection: Any,
    rankers: Sequence[str] | None = None,
    *,
    measures: Sequence[str] | None = None,
    depth: int = DEPTH,
    rerank_depth: int = CANDIDATES,
    folds: int = FOLDS,
    seed: int = 0,
    k1: float = K1,
    b: float = B,
    mu: float = MU,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[TaskOptions],
) -> Baselines:
    """Rank a collection's judged queries with each baseline, and score the runs against the collection's qrels.

    No query is ranked by a model that saw its judgments, or those of a query with the same terms.

    Args:
        collection: Anything that `evalkit.load_collection` takes.
        rankers: By default bm25, ql, rm3, tfidf, rocchio-prf, rocchio-centroid, knn, svm, ranksvm and irsvm. Any model
            of `evalkit.make_ranker` will do.
        measures: What to score the runs by; by default the same as `evalkit.score`.
        depth: The most documents to a query.
        rerank_depth: How many of BM25's first documents the learnt rankers reorder. The rest follow in BM25's order.
        folds: Of the cross-validation. Each model trains on all but two, and one of those validates.
        seed: Of the folds and the models.
        k1: Of BM25.
        b: Of BM25.
        mu: Of query likelihood.
        out: A folder in which to write `NAME.run` for each ranker.
        force: Replace runs that exist, and remove the others that an earlier call wrote in `out`. Their checksums are
            in `.evalkit-baselines.json` there, so a file that you added or edited is never removed.
        **options: Those of `evalkit.load_collection` and `evalkit.build_index`.
    """
    if is_board_file(collection):
        raise InputError(f"{collection}: the runs of a board file are written by evalkit.board_baselines")
    require_count("the depth", depth)
    require_count("the depth of reranking", rerank_depth)
    require_three_folds(folds)
    typed = [rankers] if isinstance(rankers, str) else rankers or LEXICAL + LEARNT
    names = list(dict.fromkeys(name.lower() if str(name).lower() in LEXICAL else name for name in typed))
    models = {name: make_ranker(name, seed=seed) for name in names if name not in LEXICAL}
    if not models and (rerank_depth, folds) != (CANDIDATES, FOLDS):
        raise InputError(f"{hint('rerank_depth')} and {hint('folds')} are for learnt rankers, and none is named")
    if not models:
        refuse_unused(options, ["links"], "is for the features of learnt rankers, and none is named")
    if "ql" not in names and mu != MU:
        raise InputError(f"{hint('mu')} is for the ranker ql, which is not named")
    found, index_options = split_options(collection, options)
    files = {} if out is None else _checked_files(Path(out), names, force, found.inputs)
    if found.judgments is None:
        refuse_unused({"measures": measures}, ["measures"], f"needs qrels; give them with {hint('qrels')}")
    evaluator = None if found.judgments is None else Evaluator(found.judgments, measures)
    task = _judged_only(open_task(found, index_options))
    task.require_relevant_documents()

    first = rank(task, "bm25", depth, {"k1": k1, "b": b})
    runs: dict[str, Run] = {
        name: first if name == "bm25" else rank(task, name, depth, {"k1": k1, "b": b, "mu": mu})
        for name in names
        if name in LEXICAL
    }
    notices = list(first.notices)
    if models:
        learner = _Reranker(task, first, rerank_depth, BM25(task.index.postings, k1, b))
        notices = list(learner.rows.notices)
        failures: dict[str, list[str]] = {}
        for name, model in models.items():
            try:
                runs[name] = learner.run(model, folds, seed)
            except InputError as error:
                if rankers is not None:
                    raise
                failures.setdefault(str(error), []).append(name)
        notices += [f"left out {', '.join(failed)}: {cause}" for cause, failed in failures.items()]
    runs = {name: runs[name] for name in names if name in runs}
    scores = {} if evaluator is None else {name: evaluator.score(run) for name, run in runs.items()}
    notices += [notice for each in scores.values() for notice in each.notices]
    files = {name: file for name, file in files.items() if name in runs}
    if out is not None:
        usual = dict.fromkeys(map(_file_name, (*names, *LEXICAL, *LEARNT)))
        with rewriting(out, "baselines", usual, notices, force=force, inputs=found.inputs):
            for name, file in files.items():
                write_run(runs[name], file, tag=Path(file).stem, force=force, inputs=found.inputs)
    settings = {"depth": depth, "rerank_depth": rerank_depth, "folds": folds, "seed": seed, "k1": k1, "b": b}
    return Baselines(runs, scores, files, settings | {"mu": mu}, list(dict.fromkeys(notices)))


def _checked_files(folder: Path, names: Sequence[str], force: bool, inputs: list[Any]) -> dict[str, str]:
    if os.path.exists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the runs")
    files = {name: str(folder / _file_name(name)) for name in names}
    for file in files.values():
        check_output(file, force=force, inputs=inputs)
    check_folder(folder, "baselines", force=force, inputs=inputs)
    return files


def _file_name(ranker: str) -> str:
    return re.sub(r"[^\w.=+-]+", "-", ranker).strip("-") + ".run"


def _judged_only(task: Task) -> Task:
    """A query with no judgments can be neither learnt from nor scored."""
    if task.qrels is None:
        return task
    judged = IdIndex(task.qrels.queries).match(task.queries)[0]
    if not len(judged):
        raise InputError(f"{task.qrels.name} judges none of the queries of {task.collection.name}")
    if unjudged := len(task.queries) - len(judged):
        task.notices.append(f"left out {counted(unjudged, 'query', 'queries')} with no judgments")
    return task.select(judged)


class _Reranker:
    """Reorders the head of each query's ranking. Queries with the same terms are one query to the folds."""

    def __init__(self, task: Task, first: Run, depth: int, bm25: BM25) -> None:
        self._first, self._has_qrels = first, task.qrels is not None
        self.rows: FeatureRows = feature_rows(task, first.keep(segments.positions(first.offsets) < depth), bm25)
        twins = task.select(IdIndex(task.queries).find(first.queries)).twins()
        self._distinct, self._twin = np.unique(twins, return_inverse=True)

    def run(self, model: Ranker, folds: int, seed: int) -> Run:
        if not self._has_qrels:
            raise InputError(f"there are no qrels to learn from; give them with {hint('qrels')}")
        rows = self.rows.select(self._distinct)
        head = cross_validated_scores(model, rows, folds, seed)[segments.select(rows.offsets, self._twin)[0]]
        return ranked(with_tail(self.rows.to_run(head, model.name), self._first.replace(notices=[])))
