"""Simulate each test's error rates and each interval's coverage from real topic-by-system matrices.

    python -m benchmarks.error_rates FOLDER [--trials N] [--only SECTION]

FOLDER holds the 20 matrices of Urbano, Lima and Hanjalic (SIGIR 2019). A trial takes some systems of one matrix as a
population of topics, makes the null hypothesis true in it, and draws topics from it with replacement.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from evalkit.core.result_table import Styled, Table
from evalkit.measures import parse_measure
from evalkit.scoring.score_interval import score_interval
from evalkit.stats.intervals import mean_interval, t_interval
from evalkit.stats.pairwise import all_pairs, paired_tests
from evalkit.stats.prediction_powered import Predictions, powered_mean

TESTS = ("t", "randomization", "bootstrap", "wilcoxon", "sign", "tukey")

# A trial yields (row, column, whether the event happened).
Outcomes = Iterator[tuple[str, str, bool]]


class Simulation:
    def __init__(self, folder: Path, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        matrices = [np.loadtxt(path, delimiter=",", skiprows=1) for path in sorted(folder.glob("*.csv"))]
        # Duplicates and the worst tenth of the systems, which are mostly broken, are left out.
        distinct = [np.unique(matrix, axis=1) for matrix in matrices]
        self.matrices = [each[:, each.mean(axis=0) >= np.quantile(each.mean(axis=0), 0.1)] for each in distinct]

    def systems(self, count: int):
        matrix = self.matrices[self.random.integers(len(self.matrices))]
        return matrix[:, self.random.choice(matrix.shape[1], count, replace=False)]

    def draw(self, population, topics: int):
        return population[self.random.integers(len(population), size=topics)]

    def equal_means(self, count: int, topics: int):
        """Systems shifted to one mean. Their differences keep their real skew."""
        population = self.systems(count)
        return self.draw(population - population.mean(axis=0), topics)

    def exchangeable(self, count: int, topics: int):
        """Each topic's values dealt to the systems at random, so that the systems differ in nothing."""
        return self.random.permuted(self.draw(self.systems(count), topics), axis=1)

    def test(self, values, pairs=None, **options):
        # A correction over many pairs needs finer p-values than one test does.
        n_resamples = 999 if pairs is None or options["test"] == "tukey" else 4999
        return paired_tests(values, pairs, n_resamples=n_resamples, seed=int(self.random.integers(2**31)), **options)

    def rates(self, trial: Callable[["Simulation"], Outcomes], trials: int) -> dict[str, dict[str, float]]:
        rates = defaultdict(lambda: defaultdict(float))
        for _ in range(trials):
            for row, column, happened in trial(self):
                rates[row][column] += happened / trials
        return rates


def false_positives(simulation: Simulation) -> Outcomes:
    """False positives at the 5% level, two systems"""
    for null, sample in (("same", simulation.exchangeable), ("equal means", simulation.equal_means)):
        for topics in (10, 50, 250):
            values = sample(2, topics)
            for test in TESTS:
                yield test, f"{null}, {topics}", simulation.test(values, test=test).significant[0]
            if null == "same":
                outcomes = values > np.median(values)
                yield "mcnemar", f"{null}, {topics}", simulation.test(outcomes, test="mcnemar").significant[0]


def family_wise(simulation: Simulation) -> Outcomes:
    """Any false positive among all pairs of 8 systems, 50 topics"""
    pairs, gains = all_pairs(8), np.repeat([0, 0.1], 4)
    methods = [("t", correction) for correction in ("none", "holm", "bonferroni", "bh", "maxt")]
    methods += [(test, "holm") for test in TESTS[1:]] + [("randomization", "maxt")]
    for null, values, is_null in (
        ("same", simulation.exchangeable(8, 50), slice(None)),
        ("equal means", simulation.equal_means(8, 50), slice(None)),
        ("4 are better by 0.1", simulation.equal_means(8, 50) + gains, gains[pairs[:, 0]] == gains[pairs[:, 1]]),
    ):
        for test, correction in methods:
            found = simulation.test(values, pairs, test=test, correction=correction).significant
            yield test if test == "tukey" else f"{test}, {correction}", null, found[is_null].any()


def margins(simulation: Simulation) -> Outcomes:
    """False claims of the t-test at the 5% level, when the true difference is right on the null's border"""
    for topics in (10, 50, 250):
        values = simulation.equal_means(2, topics)
        yield "greater", f"{topics}", simulation.test(values, alternative="greater").significant[0]
        for alternative in ("non-inferiority", "equivalence"):
            tests = simulation.test(values - [0, 0.05], alternative=alternative, margin=0.05)
            yield f"{alternative}, margin 0.05", f"{topics}", tests.significant[0]


def coverage(simulation: Simulation) -> Outcomes:
    """Coverage of 95% intervals"""
    measure = parse_measure("AP")
    for topics in (10, 50, 250):
        population, column = simulation.systems(2), f"{topics}"
        binary = (population > np.median(population)).astype(float)
        for row, source, options in (
            ("difference, t", population, {}),
            ("difference, bootstrap", population, {"test": "bootstrap"}),
            ("difference, Tukey", population, {"test": "tukey"}),
            ("difference of 0/1 values, Bonett-Price", binary, {"test": "mcnemar"}),
            ("difference, t, weights 1/rank", population, {"weights": 1 / np.arange(1, topics + 1)}),
        ):
            tests = simulation.test(simulation.draw(source, topics), **options)
            yield row, column, _covers(tests.low[0], tests.high[0], np.diff(source.mean(axis=0))[0])
        for row, source in (("score, t", population[:, 0]), ("score of 0/1 values, Wilson", binary[:, 0])):
            yield row, column, _covers(*score_interval(measure, simulation.draw(source, topics)), source.mean())


def prediction_powered(simulation: Simulation) -> Outcomes:
    """Coverage of 95% intervals, and their width beside people's alone, with a biased model on 500 topics"""
    population = simulation.systems(2)
    for labelled in (10, 30, 100):
        human, column = simulation.draw(population, 500), f"{labelled}"
        # The model is generous, noisy, and favours the second system.
        model = 0.1 + 0.9 * human + [0, 0.03] + simulation.random.normal(0, 0.4 * population.std(), human.shape)
        for row, contrast in (("score", [[1], [0]]), ("difference", [[-1], [1]])):
            people, predicted, truth = human[:labelled] @ contrast, model @ contrast, (population @ contrast).mean()
            estimate = powered_mean(people, Predictions(predicted[:labelled], predicted[labelled:]))
            low, high = t_interval(*estimate[:3])
            own_low, own_high = mean_interval(people)
            yield f"{row}, prediction-powered", column, _covers(low[0], high[0], truth)
            yield f"{row}, people alone", column, _covers(own_low[0], own_high[0], truth)
            yield f"{row}, model alone", column, _covers(*mean_interval(predicted[:, 0]), truth)
            yield f"{row}, width", column, (high - low)[0] / (own_high - own_low)[0] if own_high > own_low else 1


def _covers(low, high, truth) -> bool:
    return bool(low - 1e-12 <= truth <= high + 1e-12)


SECTIONS = {each.__name__: each for each in (false_positives, family_wise, margins, coverage, prediction_powered)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--only", choices=SECTIONS, action="append")
    args = parser.parse_args()
    for name in args.only or SECTIONS:
        rates = Simulation(args.folder).rates(SECTIONS[name], args.trials)
        columns = list(next(iter(rates.values())))
        rows = [
            [row, *(Styled(cells[name], f"{cells[name]:.1%}") if name in cells else None for name in columns)]
            for row, cells in rates.items()
        ]
        print(f"{SECTIONS[name].__doc__}\n\n{Table(['', *columns], rows).render('markdown')}\n", flush=True)


if __name__ == "__main__":
    main()
