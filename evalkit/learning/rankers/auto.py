"""An average of unlike rankers, chosen on the validation queries."""

from typing import Any

import numpy as np

from evalkit.core.arrays import Array, Floats
from evalkit.core.errors import InputError
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.pairs import Pairs
from evalkit.learning.ranker import Ranker, State
from evalkit.learning.registry import make_ranker, parse_model
from evalkit.learning.target import Judge, centred

MEMBERS = (
    "irsvm",
    "regression",
    "lambdarank(lambda=0.01)",
    "listmle(lambda=0.01)",
    "listnet(hidden=32)",
    "adarank",
    "rankboost",
    "extra-trees(trees=50)",
    "mcrank",
    "mart",
    "lambdamart",
)
# Only these gain enough from more rows to be worth the time. The others learn from a sample of queries.
_ON_ALL_ROWS = ("mart", "lambdamart")
_SAMPLE_ROWS = 50_000
# lambdarank visits every pair in every round.
_MOST_PAIRS = 20_000_000
_FEWEST_QUERIES, _MANY_QUERIES = 10, 1000


class Auto(Ranker):
    """The mean of several linear, neural and tree models, less those that the validation queries speak against.

    It trains {MEMBERS}. The last needs LightGBM. It orders them by the validation queries and averages
    the scores of the best m. Here m is the largest number whose average is within one standard error of the best such
    average, or within two for fewer than 30 queries. With no validation queries, it chooses on a fifth of the training
    queries and then trains again on all.

    Past {_SAMPLE_ROWS:,} rows, only {_ON_ALL_ROWS} see them all, and they grow larger trees. The others get a random
    {_SAMPLE_ROWS:,} rows of whole queries, or 100 queries if that is more. If such a set has {_MANY_QUERIES:,} queries
    and there is no validation set, it holds out a tenth and trains only once. It leaves out `lambdarank` if that would
    get more than {_MOST_PAIRS:,} pairs.
    """

    name = "auto"
    family = "listwise"
    scale: str = "log"

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        members, count = self._members(train), len(train.queries)
        # The queries stand in an order that is as good as random, so the first few are a sample.
        if valid is None and count >= _MANY_QUERIES and len(train) > _SAMPLE_ROWS:
            train, valid = train.span(count // 10, count), train.span(0, count // 10)
        elif valid is None and count >= _FEWEST_QUERIES:
            rest, held_out = train.span(count // 5, count), train.span(0, count // 5)
            chosen = _best_subset(self._fitted(members, rest, held_out), Judge(self.target, held_out), held_out)
            members = [member.settled() for member, _ in chosen]
        weighted = self._fitted(members, train, valid)
        if valid is not None:
            weighted = _best_subset(weighted, Judge(self.target, valid), valid)
        self.details["members"] = [each.settled().label(without=list(self.settings)) for each, _ in weighted]
        parts = [
            {"model": each.name, "weight": weight / len(weighted), "state": each.state} for each, weight in weighted
        ]
        return {"members": parts}

    def score(self, state: State, features: Array) -> Floats:
        parts = (
            each["weight"] * make_ranker(each["model"]).score(each["state"], features) for each in state["members"]
        )
        return sum(parts, np.zeros(len(features)))

    def _members(self, train: FeatureRows) -> list[Ranker]:
        sample, large = _sample(train), {}
        if len(train) > _SAMPLE_ROWS:
            # More rows can fill more leaves, and need longer steps to arrive within the same number of rounds.
            large = {"leaves": min(round(len(train) ** 0.5 / 15), 127), "learning_rate": 0.1}
            large["rounds"] = 300 if len(train) <= 10 * _SAMPLE_ROWS else 200
        is_unfit = {
            "lambdarank": Pairs(sample.offsets, sample.grades).counts.sum() > _MOST_PAIRS,
            "adarank": max(map(abs, self.target.definition.bounds)) > 1,
        }
        shared: dict[str, Any] = self.settings | {"scale": "none"}
        return [
            make_ranker(model, **shared, **(large if model in _ON_ALL_ROWS else {}))
            for model in MEMBERS
            if not is_unfit.get(parse_model(model)[0].name)
        ]

    def _fitted(
        self, members: list[Ranker], train: FeatureRows, valid: FeatureRows | None
    ) -> list[tuple[Ranker, float]]:
        """Each member that can learn these rows, with the weight that gives its scores deviation 1 within queries."""
        weighted, sample, fewer = [], _sample(train), None if valid is None else _sample(valid)
        for member in members:
            try:
                member.fit_prepared(*((train, valid) if member.name in _ON_ALL_ROWS else (sample, fewer)))
            except InputError as error:
                self.notices.append(f"auto leaves out {member.name}: {error}")
                continue
            spread = centred(member.score(member.fitted_state(), sample.features), sample.offsets).std()
            weighted.append((member, 1 / spread if spread > 1e-12 else 0.0))
        self.require(bool(weighted), "none of its models can learn these rows")
        return weighted


def _sample(rows: FeatureRows) -> FeatureRows:
    """The first queries, up to about `_SAMPLE_ROWS` rows. Long lists need more, for the sake of enough queries."""
    return rows.span(0, min(max(int(rows.offsets.searchsorted(_SAMPLE_ROWS)), 100), len(rows.queries)))


def _best_subset(weighted: list[tuple[Ranker, float]], judge: Judge, valid: FeatureRows) -> list[tuple[Ranker, float]]:
    """The best m members, for the largest m whose mean is within one standard error of the best such mean.

    A few hundred queries cannot tell close models apart, and to take the top one would mostly pick luck.
    """
    scores = np.array([weight * member.score(member.fitted_state(), valid.features) for member, weight in weighted])
    order = np.argsort([-judge.merit(each) for each in scores], kind="stable")
    values = judge.sign * np.array([judge.values(each) for each in scores[order].cumsum(axis=0)])
    shortfalls = values[values.mean(axis=1).argmax()] - values
    # From a handful of queries the standard error is itself too uncertain, so it counts twice.
    errors = shortfalls.std(axis=1) / np.sqrt(len(valid.queries)) * (2 if len(valid.queries) < 30 else 1)
    is_close = shortfalls.mean(axis=1) <= errors
    return [weighted[index] for index in order[: is_close.nonzero()[0][-1] + 1]]
