"""Rank runs, and show which ranks can be told apart.

Runs are files, folders or patterns, and the qrels come last. A single TOML file
describes a board over several collections instead. Runs are ranked by the first
measure. A broken run is listed with its cause, and makes the exit status 1.
"""

import argparse
import os
from typing import TYPE_CHECKING

from evalkit.cli._common import add_format, add_options, add_output, keywords_of, print_notices, print_result
from evalkit.cli._remote import add_server_options, connect, is_remote
from evalkit.cli._scoring import add_scoring_options, scoring_options
from evalkit.cli._testing import add_sample_options, add_test_options
from evalkit.core.errors import InputError
from evalkit.core.options import among
from evalkit.explaining.options import PageRankingOptions
from evalkit.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from evalkit.boards.board import Leaderboard

GROUP = "Compare systems"
EXAMPLES = """
evalkit leaderboard runs/ qrels.txt
evalkit leaderboard 'runs/*.gz' msmarco-passage/trec-dl-2019 --out site --plots pdf
evalkit leaderboard runs/ qrels.txt --out site --rankings 10 --collection passages.tsv
evalkit leaderboard board.toml --format latex
evalkit leaderboard BOARD --server 127.0.0.1:50051 --out site
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "evalkit leaderboard (RUN... QRELS | BOARD.toml | BOARD --server HOST:PORT) [options]"
    parser.add_argument("inputs", nargs="+", metavar="RUN... QRELS", help="or a board file")
    add_format(parser)
    parser.add_argument("--full", action="store_true", help="put per-query values, all p-values and curves in the JSON")
    add_output(parser, "DIR", "write a self-contained index.html in this folder")
    add = parser.add_argument_group("the page").add_argument
    add("--title", help="the page's title")
    add("--description", metavar="TEXT", help="shown under the title")
    add("--plots", choices=("svg", "png", "pdf"), help="also save the plots in the page's folder")
    add("--topics", metavar="FILE", help="the queries' texts for the page; {collection} stands for each one's name")
    add("--query-ids", action="store_true", help="name the queries on the page, which otherwise numbers them")
    add = parser.add_argument_group("rankings on the page").add_argument
    add_options(add, PageRankingOptions, "rankings")
    add_options(add, PageRankingOptions, "collection", "language", type=str)
    add_options(add, PageRankingOptions, "fields", action="append")
    add_test_options(parser, SignificanceOptions)
    add_sample_options(parser)
    add_scoring_options(parser)
    add_server_options(parser, "read the named board from this server, as far as your role may see it")
    add = parser.add_argument_group("a server's board").add_argument
    add("--view", choices=("public", "final"), help="which standings to read (default: public until the reveal)")
    add("--best-per-team", action="store_true", help="show only each team's best run")


def run(args: argparse.Namespace) -> int:
    board = _from_server(args) if is_remote(args) else _from_files(args)
    board.shows_everything = args.full
    print_result(board, args.format)
    if args.format in ("csv", "tsv"):
        print_notices(f"{each['run']}: {each['cause']}" for each in board.failures)
    if args.out is not None:
        print_notices([f"wrote {os.path.join(args.out, 'index.html')}"])
    return int(bool(board.failures))


def _from_files(args: argparse.Namespace) -> "Leaderboard":
    from evalkit.boards.leaderboard import leaderboard

    if args.view or args.best_per_team:
        raise InputError(f"--{'view' if args.view else 'best-per-team'} needs --server")
    if args.rankings and args.out is None:
        raise InputError("--rankings are for the page; name its folder with --out")
    *runs, last = args.inputs
    return leaderboard(
        runs or last, last if runs else None, args.measures, details=args.full, **keywords_of(leaderboard, args)
    )


def _from_server(args: argparse.Namespace) -> "Leaderboard":
    from evalkit.comparing.topics import topics_to_show

    if len(args.inputs) > 1 or args.measures or args.model_qrels or scoring_options(args):
        raise InputError("with --server, name just a board: it has its own runs, qrels, measures and settings")
    if among(PageRankingOptions, vars(args)):
        raise InputError("a server's board does not give its rankings; make the page from the runs and the qrels")
    if args.plots and args.out is None:
        raise InputError("--plots needs --out")
    with connect(args) as client:
        board = client.leaderboard(args.inputs[0], **keywords_of(client.leaderboard, args))
    board.title, board.description = args.title or board.title, args.description or board.description
    texts = topics_to_show(args.topics, None, board.notices)
    board.texts = {query: texts[query] for query in board.queries if query in texts}
    board.shows_query_ids = args.query_ids
    if args.out is not None:
        board.save(args.out, plots=args.plots, force=args.force)
    return board
