"""The tests, corrections and estimates, from their declarations and docstrings."""

from importlib import import_module

from docs.generators._docstrings import prose_of
from docs.generators._markdown import table
from evalkit.stats import estimates, maxt, means, percentile_tests, power, prediction_powered, ranks, sample_design
from evalkit.stats.corrections import ADJUSTERS
from evalkit.stats.paired import TESTS

METHODS = {
    "Percentiles": percentile_tests,
    "Weighted means": means,
    "Power": power,
    "Rank intervals": ranks.rank_intervals,
    "Prediction-powered estimates": prediction_powered,
    "Drawing a sample": sample_design,
    "Estimates from a sample": estimates,
}


def abilities(name, test):
    flags = test.resamples, test.takes_weights, test.takes_margin, test.draws is not None
    return [f"[`{name}`](#{name})", test.interval_title, *("yes" if flag else "no" for flag in flags)]


def generated():
    modules = {name: import_module(f"evalkit.stats.paired.{name}") for name in TESTS}
    columns = ["`--test`", "Interval", "Draws at random", "Takes weights", "Takes a margin", "Takes max-T"]
    corrections = [
        [f"`{name}`", " ".join(prose_of(each).split())] for name, each in {"maxt": maxt, **ADJUSTERS}.items()
    ]
    return "\n\n".join(
        [
            "## Tests",
            table(columns, [abilities(name, module.TEST) for name, module in modules.items()]),
            *(f"### {name}\n\n{prose_of(module)}" for name, module in modules.items()),
            "## Corrections",
            table(["`--correction`", "Meaning"], sorted(corrections)),
            *(f"## {title}\n\n{prose_of(method)}" for title, method in METHODS.items()),
        ]
    )
