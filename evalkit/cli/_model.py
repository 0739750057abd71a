"""`evalkit judge` with a model."""

import argparse
import re
import sys
from contextlib import redirect_stdout

from evalkit.cli._common import add_options, given, print_notices, print_written
from evalkit.core.errors import InputError
from evalkit.core.escaping import printable
from evalkit.core.options import among, declared
from evalkit.judging.judge_options import CacheOptions, FunctionOptions, JudgeOptions, ModelOptions
from evalkit.live.options import PaceOptions

OPTIONS = ("dry_run", *declared(ModelOptions))


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a model judges").add_argument
    add("--url", metavar="URL", help="of an OpenAI-compatible API, such as http://localhost:11434/v1")
    add("--model", metavar="NAME", help="as that API calls it, or the name under which to cache a function's answers")
    add("--dry-run", action="store_true", default=None, help="only count the calls, and about how many tokens")
    add_options(add, ModelOptions, "api_key_env", "prompt", "concurrency")
    add = parser.add_argument_group("a function judges").add_argument
    add("--call", metavar="MODULE:FUNCTION", help="of a query's and a document's text, such as a cross-encoder")
    add_options(add, FunctionOptions)
    # Before Python 3.14, argparse takes thresholds such as -5,0,5 for a flag.
    vars(parser)["_negative_number_matcher"] = re.compile(r"-\.?\d")
    add = parser.add_argument_group("calls to either").add_argument
    add_options(add, CacheOptions)
    add_options(add, ModelOptions, "max_chars", "params")
    add_options(add, ModelOptions, "headers", action="append", type=str)
    add_options(add, PaceOptions, "timeout", help="for each try (default: 120 for a URL, none for a function)")
    add_options(add, ModelOptions, "rate_limit", "retries", "max_failures", "max_response_mb")


def run(args: argparse.Namespace) -> int:
    from evalkit.judging.by_model import judge
    from evalkit.live.calls import UnfinishedError
    from evalkit.live.function import import_function
    from evalkit.runs.write import write_qrels

    if args.out is None and not args.dry_run:
        raise InputError("name a file for the labels with --out, or count the calls with --dry-run")
    options = among(JudgeOptions, vars(args)) | given(args, "collection", "url", "model", "out", "force", "dry_run")
    if (is_piped := args.out == "-") or args.out is None:
        from evalkit.judging.reply_cache import USUAL_NAME

        options = {"cache": args.model and USUAL_NAME} | options | {"out": None, "force": False}
    try:
        # What a function prints is no part of the labels.
        with redirect_stdout(sys.stderr):
            labels = judge(args.pool, args.call and import_function(args.call), **options)
    except UnfinishedError as error:
        print(f"evalkit: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        is_cached = args.model and args.cache != "none"
        print("evalkit: interrupted" + "; run it again to ask the rest" * bool(is_cached), file=sys.stderr)
        raise
    if is_piped and labels.qrels is not None:
        write_qrels(labels.qrels, "-")
    print_written(labels, args)
    if labels.qrels is None and not args.dry_run:
        print_notices(["there is no label, so nothing is written"])
        return 1
    return 1 if labels.counts["failed"] else 0
