"""Say how many queries or users a difference needs.

Give --difference to get the number of queries, --query-count to get the
difference that they can detect, or both to get the power. The spread of the
per-query differences comes from pilot runs, from --scores or from --sd.

For an A/B test, describe the control with --rate, with --mean and --sd, or with
a past --log, and give --units in place of --query-count.
"""

import argparse

from evalkit.cli._common import add_confidence_level, add_format, keywords_of, print_result
from evalkit.cli._experiments import add_alternative, add_missing
from evalkit.cli._scoring import add_scoring_options
from evalkit.cli._testing import add_systems, systems
from evalkit.core.errors import InputError

GROUP = "Compare systems"
EXAMPLES = """
evalkit power baseline.txt new.txt qrels.txt -m nDCG@10 --difference 0.02
evalkit power --sd 0.15 --difference 0.02
evalkit power --sd 0.15 --query-count 50
evalkit power --rate 0.12 --lift 5%
evalkit power --log last-week.csv --unit user --metric clicks/impressions --units 200000
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [RUN RUN... QRELS] [options]"
    add_systems(parser)
    add = parser.add_argument
    add("--difference", type=float, help="the true difference in means that should be found")
    add("--sd", type=float, help="the standard deviation of the per-query differences, if there is no pilot")
    add("--effect-size", type=float, metavar="D", help="the difference over that standard deviation, in place of both")
    add("--query-count", type=int, metavar="N", help="how many queries there will be")
    add("--power", type=_share, help="the wanted chance of finding the difference (default: 0.8)")
    add_format(parser)
    testing = parser.add_argument_group("the test that is planned")
    add = testing.add_argument
    add(
        "--comparisons",
        type=int,
        metavar="N",
        help="how many share the significance level (default: the pilot's, or 1)",
    )
    add_alternative(add)
    add_confidence_level(testing)
    add = parser.add_argument_group("A/B tests").add_argument
    add("--rate", type=_share, help="the share of the control's users who succeed")
    add("--mean", type=float, help="the control's mean, with the --sd among users")
    add("--log", metavar="FILE", help="a past log, with --metric and --unit as for evalkit abtest")
    add("--metric", metavar="COLUMN", help="what will be compared")
    add("--unit", metavar="COLUMN", help="what will be randomised")
    add_missing(add)
    add("--lift", type=_lift, help="the difference over the control's value, such as 5%%, or --lift=-5%% for a fall")
    add("--units", type=int, metavar="N", help="how many users there will be in all arms together")
    add("--split", nargs="+", metavar="ARM[=WEIGHT]", help="the arms, with the control first (default: two equal)")
    add("--variance-reduction", type=_share, metavar="SHARE", help="how much of the variance CUPED removes")
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.comparing.sample_size import power
    from evalkit.online.abtest.sample_sizes import sample_size

    offline, online = keywords_of(power, args), keywords_of(sample_size, args)
    if online.keys() <= offline.keys():
        print_result(power(**systems(args) | offline), args.format)
    elif offline.keys() <= online.keys() and not any(systems(args).values()):
        print_result(sample_size(**online), args.format)
    else:
        raise InputError("plan either an A/B test or a comparison of runs; their options do not mix")


def _lift(text: str) -> float:
    if abs(lift := _share(text)) >= 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(f"write {text}% or {100 * lift:g}%, whichever you mean")
    return lift


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give a share such as 0.05 or 5%") from None
