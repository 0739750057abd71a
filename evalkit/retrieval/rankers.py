"""The rankers of `search`: their names, their settings, and what those make."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, joined, require_choice
from evalkit.core.options import checked, refuse_unused
from evalkit.retrieval.feedback import Expansion, Rocchio
from evalkit.retrieval.index import Index
from evalkit.retrieval.models import BM25, K1, MU, B, Cosine, QueryLikelihood, TermModel
from evalkit.retrieval.options import RankerSettings
from evalkit.retrieval.relevance_model import RelevanceModel
from evalkit.retrieval.weighted import parse_weights


class Kind(NamedTuple):
    """`bases` are the models that it can rank with, the usual one first. `tune` tries `grid` if it is given none."""

    bases: tuple[str, ...]
    grid: Mapping[str, Sequence[Any]] = {}
    expansion: Any = None
    settings: tuple[str, ...] = ()


_MODEL_SETTINGS = {"bm25": ("k1", "b"), "tfidf": (), "ql": ("mu",)}
_FEEDBACK_GRID = {"feedback_docs": (5, 10, 20), "feedback_terms": (10, 20, 50)}
RANKERS = {
    "bm25": Kind(
        ("bm25",),
        {"k1": (0.3, 0.6, 0.9, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0), "b": tuple(n / 10 for n in range(1, 11))},
    ),
    "ql": Kind(("ql",), {"mu": (10, 25, 50, 100, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 5000)}),
    "rm3": Kind(("bm25", "ql"), _FEEDBACK_GRID | {"original_weight": (0.2, 0.5, 0.8)}, RelevanceModel),
    "tfidf": Kind(("tfidf",)),
    "rocchio-prf": Kind(("bm25", "tfidf"), _FEEDBACK_GRID | {"beta": (0.25, 0.75, 1.5)}, Rocchio),
    "weighted-sum": Kind(("bm25",), settings=("weights", "threshold")),
}
_ALIASES = {"tf-idf": "tfidf", "rocchio": "rocchio-prf", "qld": "ql"}


def ranker_name(typed: str) -> str:
    name = str(typed).lower().replace("_", "-")
    require_choice("ranker", name := _ALIASES.get(name, name), RANKERS)
    return name


def settings_of(ranker: str, base: str | None = None) -> list[str]:
    """Those that the ranker reads."""
    kind = RANKERS[ranker]
    feedback = ["base", "feedback_docs", *(each.name for each in fields(kind.expansion))] if kind.expansion else []
    return [*_MODEL_SETTINGS[base or kind.bases[0]], *feedback, *kind.settings]


def checked_settings(ranker: str, given: Mapping[str, Any], also: Collection[str] = ()) -> dict[str, Any]:
    """Refuses a setting that the ranker would not read, unless it is among `also`."""
    settings, kind = checked(RankerSettings, given), RANKERS[ranker]
    base = settings.get("base") if kind.expansion else None
    if base not in (None, *kind.bases):
        raise InputError(f"the base of {ranker} is {joined(kind.bases, 'or')}, not {base}")
    if unread := settings.keys() - {*settings_of(ranker, base), *also}:
        others = [each for each in kind.bases if min(unread) in _MODEL_SETTINGS[each]]
        raise InputError(
            f"{ranker} has no setting {min(unread).replace('_', '-')}"
            + "".join(f" unless its base is {each}" for each in others)
        )
    expansion_of(ranker, settings)
    if "weights" in kind.settings:
        settings["weights"] = parse_weights(settings.get("weights"))
    return settings


def refuse_unused_links(ranker: str, options: Mapping[str, Any]) -> None:
    if ranker != "weighted-sum":
        refuse_unused(options, ["links"], f"is for the features of weighted-sum, and {ranker} has none")


def model_of(index: Index, ranker: str, settings: Mapping[str, Any]) -> TermModel:
    base = settings.get("base", RANKERS[ranker].bases[0])
    if base == "ql":
        return QueryLikelihood(index.narrow_postings, index.occurrences, settings.get("mu", MU))
    if base == "tfidf":
        return Cosine(index.postings)
    return BM25(index.narrow_postings, settings.get("k1", K1), settings.get("b", B))


def expansion_of(ranker: str, settings: Mapping[str, Any]) -> Expansion | None:
    if (kind := RANKERS[ranker].expansion) is None:
        return None
    expansion: Expansion = kind(**{each.name: settings[each.name] for each in fields(kind) if each.name in settings})
    return expansion
