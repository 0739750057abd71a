"""The models of `evalkit train`, from their registry."""

import inspect
import re

from docs.generators._docstrings import described, rules
from docs.generators._markdown import anchor, code, table
from evalkit.core import feature_rows
from evalkit.learning import folds, grades, gradient, histogram_boosting, model_file, preparation
from evalkit.learning.classifier_ranker import ClassifierRanker, TreesRanker
from evalkit.learning.iterative import IterativeRanker
from evalkit.learning.pair_svm import PairSvm
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import all_rankers
from evalkit.learning.stability.analysis import MAX_TEST_PAIRS
from evalkit.learning.trees import BoostedTrees

GROUPS = {
    IterativeRanker: "Iterative models",
    gradient.GradientRanker: "Gradient models",
    BoostedTrees: "Boosted trees",
    PairSvm: "Pairwise SVMs",
    ClassifierRanker: "Classifiers",
    TreesRanker: "Tree classifiers",
}
LIMITS = {
    "The size of a feature's value": feature_rows._LARGEST,
    "Distinct features to learn from": feature_rows.MAX_FEATURES,
    "Rows times features, since training makes a dense matrix": feature_rows.MAX_VALUES,
    f"The same, if under 1 value in {feature_rows.MAX_GROWTH} is given": feature_rows.FREE_VALUES,
    "Pairs in one query, for `ranknet`, `lambdarank` and `svm-map`": gradient.MAX_QUERY_PAIRS,
    "Distinct grades, for `prank`, `mcrank` and `grade_weights`": grades.MAX_CLASSES,
    "Test pairs, for `evalkit stability`": MAX_TEST_PAIRS,
}


def built_in():
    return {name: kind for name, kind in all_rankers().items() if kind.__module__.startswith("evalkit.")}


def link(heading):
    return f"[{heading[0].lower()}{heading[1:]}](#{anchor(heading)})"


def entry(name, kind):
    own = {name: value for name, value in kind().settings.items() if name not in ("measure", "convention", "seed")}
    facts = [f"By default it has {code(f'{name}={value}' for name, value in own.items())}."]
    facts += [f"`select` tries `{name}` at {', '.join(map(str, values))}." for name, values in kind.grid.items()]
    if groups := [link(heading) for base, heading in GROUPS.items() if issubclass(kind, base)]:
        facts.append(f"See also {' and '.join(groups)}.")
    facts += [f"It is also called {code(kind.aliases)}."] if kind.aliases else []
    source = inspect.getmodule(kind).__doc__
    return [f"### {name}", described(kind), " ".join(facts), f"Source: {source}" * bool(re.search(r"\d{4}", source))]


def generated():
    kinds = built_in()
    families = [
        (family, ", ".join(link(name) for name, kind in kinds.items() if kind.family == family))
        for family in ("pointwise", "pairwise", "listwise")
    ]
    parts = [
        table(["Family", "Models"], families),
        "## Models",
        *(part for name, kind in kinds.items() for part in entry(name, kind)),
        "## Shared settings",
        "### All models",
        described(Ranker).rpartition("\n\n")[2],
        *(part for base, heading in GROUPS.items() for part in (f"### {heading}", described(base))),
        "## Features and splits",
        rules(preparation.aligned, preparation.check_apart, folds.named_folds),
        "## Model files",
        described(model_file._to_document),
        rules(histogram_boosting),
        "## Limits",
        table(["What", "Limit"], [(what, f"{limit:,}") for what, limit in LIMITS.items()]),
    ]
    return "\n\n".join(filter(None, parts))
