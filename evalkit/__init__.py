"""Evaluate search, RAG and recommendation systems the TREC way."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from evalkit.boards.board import Leaderboard as Leaderboard
    from evalkit.boards.correlation import correlate as correlate
    from evalkit.boards.leaderboard import leaderboard as leaderboard
    from evalkit.checking.check import check as check
    from evalkit.comparing.compare import compare as compare
    from evalkit.comparing.comparison import Comparison as Comparison
    from evalkit.comparing.sample_size import power as power
    from evalkit.core.errors import InputError as InputError
    from evalkit.core.errors import LimitError as LimitError
    from evalkit.core.feature_rows import FeatureRows as FeatureRows
    from evalkit.core.notices import InputWarning as InputWarning
    from evalkit.explaining.explain import explain as explain
    from evalkit.explaining.explanation import Explanation as Explanation
    from evalkit.inputs.letor_files import read_letor as read_letor
    from evalkit.inputs.letor_files import write_letor as write_letor
    from evalkit.inputs.load import load_qrels as load_qrels
    from evalkit.inputs.load import load_run as load_run
    from evalkit.inputs.objects.matrices import top_k as top_k
    from evalkit.judging.agreement import Agreement as Agreement
    from evalkit.judging.agreement import agreement as agreement
    from evalkit.judging.by_model import judge as judge
    from evalkit.judging.merging import merge as merge
    from evalkit.judging.model_labels import ModelLabels as ModelLabels
    from evalkit.judging.pooling import pool as pool
    from evalkit.judging.reusability import reusability as reusability
    from evalkit.judging.votes import vote as vote
    from evalkit.learning.baselines import baselines as baselines
    from evalkit.learning.board_baselines import board_baselines as board_baselines
    from evalkit.learning.classifying.classification import classify as classify
    from evalkit.learning.model_loading import load_model as load_model
    from evalkit.learning.ranker import Ranker as Ranker
    from evalkit.learning.registry import make_ranker as make_ranker
    from evalkit.learning.selecting.selection import select as select
    from evalkit.learning.stability.analysis import stability as stability
    from evalkit.learning.stability.risk import query_risk as query_risk
    from evalkit.learning.training import rerank as rerank
    from evalkit.learning.training import train as train
    from evalkit.learning.tuning.tune import tune as tune
    from evalkit.live.calls import UnfinishedError as UnfinishedError
    from evalkit.live.live_run import LiveRun as LiveRun
    from evalkit.live.running import run as run
    from evalkit.measures.registry import measure as measure
    from evalkit.online.abtest.analysis import abtest as abtest
    from evalkit.online.abtest.assignment import Assigner as Assigner
    from evalkit.online.abtest.from_counts import abtest_counts as abtest_counts
    from evalkit.online.abtest.sample_sizes import SamplePlan as SamplePlan
    from evalkit.online.abtest.sample_sizes import sample_size as sample_size
    from evalkit.online.experiment import Experiment as Experiment
    from evalkit.online.interleaving.lists import interleave as interleave
    from evalkit.online.interleaving.preference import Preference as Preference
    from evalkit.online.interleaving.preference import credit as credit
    from evalkit.online.interleaving.team_draft import team_draft as team_draft
    from evalkit.online.listing import Listing as Listing
    from evalkit.online.study.analysis import study as study
    from evalkit.online.switchback.analysis import switchback as switchback
    from evalkit.online.switchback.schedules import schedule as schedule
    from evalkit.remote.client import Client as Client
    from evalkit.remote.errors import ServerError as ServerError
    from evalkit.remote.protos import write_protos as write_protos
    from evalkit.retrieval.collections.collection import load_collection as load_collection
    from evalkit.retrieval.features import features as features
    from evalkit.retrieval.index import load_index as load_index
    from evalkit.retrieval.indexing import build_index as build_index
    from evalkit.retrieval.searching import search as search
    from evalkit.runs.convert import convert as convert
    from evalkit.runs.fusion import fuse as fuse
    from evalkit.runs.similarity import overlap as overlap
    from evalkit.runs.write import write_qrels as write_qrels
    from evalkit.runs.write import write_run as write_run
    from evalkit.scoring.batch_scores import BatchScores as BatchScores
    from evalkit.scoring.evaluator import Evaluator as Evaluator
    from evalkit.scoring.score import score as score
    from evalkit.scoring.scores import Scores as Scores
    from evalkit.scoring.training_loop import score_batch as score_batch

# Imported on first use: start-up is most of a small run's time.
_HOMES = {
    "run": "live.running",
    "LiveRun": "live.live_run",
    "UnfinishedError": "live.calls",
    "check": "checking.check",
    "convert": "runs.convert",
    "write_run": "runs.write",
    "write_qrels": "runs.write",
    "load_run": "inputs.load",
    "load_qrels": "inputs.load",
    "top_k": "inputs.objects.matrices",
    "Evaluator": "scoring.evaluator",
    "Scores": "scoring.scores",
    "score": "scoring.score",
    "score_batch": "scoring.training_loop",
    "BatchScores": "scoring.batch_scores",
    "compare": "comparing.compare",
    "Comparison": "comparing.comparison",
    "explain": "explaining.explain",
    "Explanation": "explaining.explanation",
    "power": "comparing.sample_size",
    "load_collection": "retrieval.collections.collection",
    "build_index": "retrieval.indexing",
    "load_index": "retrieval.index",
    "search": "retrieval.searching",
    "features": "retrieval.features",
    "classify": "learning.classifying.classification",
    "baselines": "learning.baselines",
    "board_baselines": "learning.board_baselines",
    "measure": "measures.registry",
    "leaderboard": "boards.leaderboard",
    "Leaderboard": "boards.board",
    "correlate": "boards.correlation",
    "fuse": "runs.fusion",
    "judge": "judging.by_model",
    "ModelLabels": "judging.model_labels",
    "merge": "judging.merging",
    "pool": "judging.pooling",
    "reusability": "judging.reusability",
    "overlap": "runs.similarity",
    "FeatureRows": "core.feature_rows",
    "read_letor": "inputs.letor_files",
    "write_letor": "inputs.letor_files",
    "Ranker": "learning.ranker",
    "make_ranker": "learning.registry",
    "load_model": "learning.model_loading",
    "train": "learning.training",
    "rerank": "learning.training",
    "tune": "learning.tuning.tune",
    "select": "learning.selecting.selection",
    "stability": "learning.stability.analysis",
    "query_risk": "learning.stability.risk",
    "abtest": "online.abtest.analysis",
    "abtest_counts": "online.abtest.from_counts",
    "Assigner": "online.abtest.assignment",
    "Experiment": "online.experiment",
    "Listing": "online.listing",
    "schedule": "online.switchback.schedules",
    "switchback": "online.switchback.analysis",
    "interleave": "online.interleaving.lists",
    "team_draft": "online.interleaving.team_draft",
    "credit": "online.interleaving.preference",
    "Preference": "online.interleaving.preference",
    "study": "online.study.analysis",
    "agreement": "judging.agreement",
    "Agreement": "judging.agreement",
    "vote": "judging.votes",
    "sample_size": "online.abtest.sample_sizes",
    "SamplePlan": "online.abtest.sample_sizes",
    "Client": "remote.client",
    "ServerError": "remote.errors",
    "write_protos": "remote.protos",
    "InputError": "core.errors",
    "LimitError": "core.errors",
    "InputWarning": "core.notices",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"evalkit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
