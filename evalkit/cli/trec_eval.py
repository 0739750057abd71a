"""Take trec_eval's arguments and print its output.

The qrels come first here, as in trec_eval. The output is that of version 10.0,
or of 9.0.8 with --convention trec_eval9.
"""

import argparse
import sys

from evalkit import __version__
from evalkit.cli._common import add_options, print_notices
from evalkit.scoring.settings import SettingOptions

GROUP = "Score runs"
EXAMPLES = """
evalkit trec-eval qrels.txt run.txt
evalkit trec-eval -q -c -l2 -m map -m ndcg_cut.5,10 qrels.txt run.txt
evalkit trec-eval --convention trec_eval9 -m all_trec qrels.txt - < run.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = True  # As getopt_long does.
    add = parser.add_argument
    add("qrels", metavar="QRELS", help="a qrels file or an ir_datasets id")
    add("run", metavar="RUN", help="a TREC run, or - for standard input")
    add("-q", "--query_eval_wanted", dest="per_query", action="store_true", help="print each query's values too")
    add(
        "-m",
        "--measure",
        dest="measures",
        action="append",
        default=[],
        metavar="NAME[.PARAMETERS]",
        help="a measure, or a set: official (default), all_trec, set, prefs, all_prefs or qrels_jg",
    )
    add(
        "-c",
        "--complete_rel_info_wanted",
        dest="complete",
        action="store_true",
        help="average over all judged queries; otherwise those missing from the run are left out",
    )
    add(
        "-l",
        "--level_for_rel",
        dest="rel",
        type=_count,
        default=1,
        metavar="N",
        help="the lowest relevant grade (default: 1)",
    )
    add("-n", "--nosummary", dest="summary", action="store_false", help="print no summary")
    add(
        "-M",
        "--Max_retrieved_per_topic",
        dest="depth",
        type=_count,
        metavar="N",
        help="use only the first N documents of each ranking",
    )
    add("-J", "--Judged_docs_only", dest="judged_only", action="store_true", help="remove unjudged documents")
    add("--convention", choices=("default", "trec_eval9"), default="default", help="trec_eval9 prints what 9.0.8 does")
    add = parser.add_argument_group("rarer options").add_argument
    add(
        "-N",
        "--Number_docs_in_coll",
        dest="documents",
        type=_count,
        default=0,
        metavar="N",
        help="the number of documents in the collection, for the utility measure",
    )
    add(
        "-R",
        "--Rel_info_format",
        dest="qrels_format",
        choices=("qrels", "qrels_jg", "prefs", "qrels_prefs"),
        default="qrels",
        help="what QRELS holds (default: qrels)",
    )
    add("-T", "--Results_format", choices=("trec_results",), help="what RUN holds; trec_eval has only this one format")
    add(
        "-Z",
        "--Zscore",
        dest="zscores",
        metavar="FILE",
        help="print z-scores, given a file whose lines hold a query, a measure, a mean and a deviation",
    )
    add("-v", "--version", action="version", version=f"evalkit {__version__}, standing in for trec_eval 10.0")
    add_options(add, SettingOptions, "duplicates", default="error")


def run(args: argparse.Namespace) -> None:
    from evalkit.compat.trec_eval import Options, Report

    report = Report(args.qrels, args.run, Options(*(getattr(args, name) for name in Options._fields)))
    for chunk in report.chunks():
        sys.stdout.buffer.write(chunk.encode())
    sys.stdout.buffer.flush()
    print_notices(report.notices)


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError("give a whole number from 0")
    return int(text)
