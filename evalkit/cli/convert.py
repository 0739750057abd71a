"""Write a run or qrels in another format.

The output's suffix chooses the format (.csv, .tsv, .json, .jsonl, .parquet;
anything else is TREC) and the compression (.gz, .bz2, .xz, .zst).
"""

import argparse

from evalkit.cli._common import add_options, add_output, keywords_of, print_notices
from evalkit.cli._scoring import add_reading_options
from evalkit.core.errors import InputError
from evalkit.inputs.formats import format_names
from evalkit.runs.options import WritingOptions

GROUP = "Score runs"
EXAMPLES = """
evalkit convert run.txt run.parquet
evalkit convert results.json --to trec --tag mine --depth 1000 --out run.txt.gz
evalkit convert msmarco-passage/trec-dl-2019 --to beir
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a run, qrels, an ir_datasets id, or - for standard input")
    parser.add_argument("output", metavar="OUTPUT", nargs="?", help="the file to write (default: standard output)")
    add_output(parser, "OUTPUT", "the same as OUTPUT")
    parser.add_argument(
        "--to", choices=format_names(), help="the format to write (default: by the suffix, or else trec)"
    )
    parser.add_argument("--kind", choices=("run", "qrels"), help="what the input is, if its columns do not show it")
    add_options(parser.add_argument_group("writing a run").add_argument, WritingOptions)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.runs.convert import convert

    if args.output and args.out:
        raise InputError("name one output, as OUTPUT or with --out")
    options = keywords_of(convert, args)
    print_notices(convert(args.input, args.output or args.out or "-", **options))
