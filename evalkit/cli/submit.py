"""Submit a run to a board on a server, or manage your team's submissions.

The board's own measures and settings hold. A run that breaks its rules is
refused and costs nothing; --check tries one without submitting it. Either way,
every problem is listed with its line.
"""

import argparse
import sys

from evalkit.cli._common import add_format, keywords_of, print_result
from evalkit.cli._remote import add_server_options, connect
from evalkit.cli._scoring import add_reading_options
from evalkit.core.errors import InputError
from evalkit.core.options import declared, refuse_unused
from evalkit.inputs.options import RunReading

GROUP = "Serve"
EXAMPLES = """
evalkit submit run.txt BOARD --server eval.example.org:443 --token-file team.token
evalkit submit run.txt BOARD --check
evalkit submit BOARD --list
evalkit submit BOARD --final 12 --withdraw 9
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "evalkit submit (RUN BOARD | BOARD (--list | --rules | --topics | --withdraw ID | --final ID)) [...]"
    add = parser.add_argument
    add("inputs", nargs="+", metavar="RUN BOARD", help="a run file or -, and the board's name")
    add("--name", help="what the board calls the run (default: the file's name)")
    add("--check", action="store_true", help="only check the run against the topics and depth; uses no quota")
    add("--request-id", metavar="TEXT", help="running the command again with the same one makes no second entry")
    add("--team", help="for an admin, the team to act for")
    add = parser.add_argument_group("without a run").add_argument
    add("--list", action="store_true", help="list the team's submissions")
    add("--rules", action="store_true", help="print the board's rules, and the team's deadline and quotas")
    add("--topics", action="store_true", help="print the ids that a run must cover; with --format tsv, any texts too")
    add("--withdraw", type=int, action="append", metavar="ID", help="take a submission off; the quota is not refunded")
    add("--final", type=int, action="append", metavar="ID", help="the team's final run; repeat if it may have more")
    add_reading_options(parser, qrels=False)
    add_server_options(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    *runs, board = args.inputs
    manages = args.list or args.rules or args.topics or args.withdraw or args.final
    if len(runs) != (0 if manages else 1) or (manages and args.check):
        raise InputError(
            "give a run and a board, or only a board with --list, --rules, --topics, --withdraw or --final"
        )
    if manages:
        refuse_unused(vars(args), ["name", "request_id", *declared(RunReading)], "goes with a run to submit")
        refuse_unused(vars(args), ["team"] * (not args.final), "goes with a run to submit, or with --final")
    if args.topics + args.rules + bool(args.list or args.withdraw or args.final) > 1:
        raise InputError(f"--{'topics' if args.topics else 'rules'} goes with no other action")
    with connect(args) as client:
        if args.topics:
            print_result(client.topics(board), args.format)
        elif args.rules:
            from evalkit.remote.listings import Rules

            print_result(Rules(client.rules(board)), args.format)
        elif manages:
            if args.final:
                client.choose_final(board, args.final, team=args.team)
            for submission in args.withdraw or ():
                client.withdraw(board, submission)
            print_result(client.submissions(board), args.format)
        else:
            from evalkit.remote.errors import RunRefused

            try:
                print_result(client.submit(runs[0], board, **keywords_of(client.submit, args)), args.format)
            except RunRefused as error:
                # Standard output holds a receipt or nothing, except after a check, whose result this is.
                print(
                    error.check.render(args.format if args.check else "table"), file=None if args.check else sys.stderr
                )
                raise
