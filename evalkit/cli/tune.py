"""Choose a ranker's settings, or one of several runs, by cross-validation.

Each query is ranked by the setting or run that is best on the other folds, so the run
and its held-out score can be reported. With --ranker or --set, a collection is indexed
once and searched; --queries and --depth are then those of evalkit search.
"""

import argparse
from decimal import Decimal
from typing import Any

from evalkit.cli._collection import add_indexing
from evalkit.cli._common import (
    Once,
    add_format,
    add_options,
    add_output,
    add_seed,
    keywords_of,
    named_values,
    print_written,
)
from evalkit.cli._learning import split_values
from evalkit.cli._scoring import add_reading_options
from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.options import declared
from evalkit.retrieval.options import Parts, RankerSettings
from evalkit.scoring.settings import SettingOptions

GROUP = "Build baselines"
EXAMPLES = """
evalkit tune cranfield --ranker bm25 --set k1=0.6,0.9,1.2 --set b=0.4,0.75 -m AP --out cv.run
evalkit tune vaswani --ranker ql --set mu=50:500:50 -m AP --out cv.run
evalkit tune my-folder --ranker rm3 --out cv.run
evalkit tune runs/ qrels.txt -m nDCG@10 --out cv.run
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "evalkit tune COLLECTION --ranker NAME [--set NAME=VALUE,...] [options]\n"
        "       evalkit tune RUN [RUN ...] QRELS [options]"
    )
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a collection; or runs, folders or patterns and then the qrels")
    add("--ranker", action=Once, metavar="NAME", help="bm25, ql, rm3 or another of evalkit search")
    values = "values to try, listed or as FROM:TO:STEP; repeat for more (default: the ranker's usual grid)"
    add("--set", action="append", default=[], metavar="NAME=VALUE,...", help=values)
    add("-m", "--measure", action=Once, help="the measure to choose by (default: the collection's first, or nDCG@10)")
    add("--folds", type=int, metavar="N", help="how many parts the judged queries are dealt into (default: 5)")
    add_seed(parser)
    add_output(parser, "RUN", "write the cross-validated run here, or - for standard output")
    add("--tag", help="the run's name in its last column")
    add_format(parser)
    add = parser.add_argument_group("parts of a collection").add_argument
    add_options(add, Parts, "queries", help=f"{declared(Parts)['queries'].help}; with runs, a list of ids to tune on")
    add_options(add, Parts, *(name for name in declared(Parts) if name != "queries"))
    add_indexing(parser)
    add = parser.add_argument_group("scoring").add_argument
    add_options(add, SettingOptions, *(name for name in declared(SettingOptions) if name != "queries"))
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.learning.tuning.tune import tune

    sources, qrels = args.sources, args.qrels
    if qrels is None and len(sources) > 1:
        *sources, qrels = sources
    if is_collection := args.ranker is not None or bool(args.set):
        if len(sources) > 1:
            raise InputError("--ranker and --set search one collection; to choose among runs, leave them out")
        args.grid = {name: _values(name, text) for name, text in named_values(args.set).items()}
    tuned = tune(sources[0] if is_collection else sources, qrels, args.measure, **keywords_of(tune, args))
    print_written(tuned, args)


def _values(name: str, text: str) -> list[Any]:
    option = declared(RankerSettings).get(name.replace("-", "_"))
    if option is None or option.kinds not in ((int,), (float,)):
        return split_values(text)
    kind = option.kinds[0]
    try:
        return [kind(word) for part in split_values(text) for word in (_steps(part) if ":" in part else [part])]
    except LimitError:
        raise
    except (ValueError, ArithmeticError):
        numbers = "whole numbers" if kind is int else "numbers"
        raise InputError(f"--set {name} takes {numbers}, as in 1,2,5 or 1:9:2, not {shown(text)}") from None


def _steps(text: str) -> list[str]:
    """In decimal, so that 0.1:0.3:0.1 ends at 0.3."""
    from evalkit.learning.grids import MAX_TRIALS

    start, stop, step = map(Decimal, text.split(":"))
    if step <= 0 or stop < start:
        raise ValueError(text)
    if (count := int((stop - start) // step) + 1) > MAX_TRIALS:
        raise LimitError(f"{shown(text)} is {count:,} values, past the limit of {MAX_TRIALS:,}")
    return [str(start + number * step) for number in range(count)]
