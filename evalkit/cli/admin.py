"""Manage a server's tokens, open qrels, boards and pools.

Each action calls a running server with an admin's token. With --data, tokens
are managed in the store itself, which is how the first one is made.
"""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from evalkit.cli._common import Once, add_format, add_output, keywords_of, print_notices, print_result
from evalkit.cli._pools import configure_pools, pool_action
from evalkit.cli._remote import add_server_options, connect, is_remote
from evalkit.cli._scoring import add_reading_options, add_scoring_options, reading_options
from evalkit.core.errors import InputError

if TYPE_CHECKING:
    from evalkit.remote.client import Client
    from evalkit.remote.listings import Listing

GROUP = "Serve"
EXAMPLES = """
evalkit admin token create --role admin --data /var/lib/evalkit
evalkit admin token create --role submit --team otters
evalkit admin board create task --qrels qrels.txt -m nDCG@10 --deadline 2030-08-01T23:59Z
evalkit admin board roster task teams.csv --out tokens.csv
evalkit admin board extend task otters --deadline 2030-08-03T23:59Z
evalkit admin board export task --out runs
evalkit admin board reveal task
evalkit admin board results task --out results.csv
evalkit admin pool create round1 pool.csv --collection beir/scifact --overlap 0.2
"""


def configure(parser: argparse.ArgumentParser) -> None:
    things = parser.add_subparsers(dest="thing", required=True)
    _configure_tokens(_actions(things, "token", "create, list, revoke"))
    _configure_qrels(_actions(things, "qrels", "add, list, delete"))
    _configure_boards(_actions(things, "board", "create, roster, extend, close, rescore, reveal, results and more"))
    configure_pools(_actions(things, "pool", "create, list, assessors, export, delete"))
    backup = things.add_parser("backup", help="copy a SQLite store, also while it is in use", allow_abbrev=False)
    backup.add_argument("--data", metavar="DIR", help="the store (default: your data folder)")
    backup.add_argument("--out", metavar="DIR", required=True, help="a folder with no store yet; it serves as --data")


def run(args: argparse.Namespace) -> None:
    if args.thing == "backup":
        from evalkit_server.offline import back_up

        print_notices([f"wrote {back_up(args.data, args.out)}"])
        return
    if args.thing == "token" and args.data is not None:
        from evalkit_server.offline import tokens_in

        if is_remote(args):
            raise InputError("give --data or --server, not both")
        with tokens_in(args.data, create=args.action == "create") as tokens:
            result = _token_action(args, tokens)
    else:
        with connect(args) as client:
            result = _token_action(args, client.admin) if args.thing == "token" else _action(args, client)
    if result is not None and (args.thing, args.action, args.format) == ("token", "create", "table"):
        # Alone on standard output, ready for a file or a variable.
        print(result[0]["secret"])
        print_notices([f"made the {args.role} token {result[0]['id']}; it cannot be shown again"])
    elif result is not None:
        print_result(result, args.format)
    elif args.format != "table":
        print_result(_removed(args), args.format)


def _removed(args: argparse.Namespace) -> "Listing":
    from evalkit.remote.listings import Listing

    if args.thing == "token":
        return Listing("tokens", [{"id": args.id, "revoked": True}])
    return Listing("qrels" if args.thing == "qrels" else f"{args.thing}s", [{"name": args.name, "deleted": True}])


def _token_action(args: argparse.Namespace, tokens: Any) -> Any:
    if args.action == "create":
        return tokens.create_token(args.role, args.team)
    return tokens.tokens() if args.action == "list" else tokens.revoke_token(args.id)


def _action(args: argparse.Namespace, client: "Client") -> "Listing | None":
    if args.thing == "pool":
        return pool_action(args, client)
    admin = client.admin
    actions: dict[str, Any] = {
        "qrels add": lambda: admin.register_qrels(args.name, args.qrels, **reading_options(args)),
        "qrels list": client.qrels,
        "qrels delete": lambda: admin.delete_qrels(args.name),
        "board create": lambda: _create_board(args, client),
        "board list": client.boards,
        "board update": lambda: admin.update_board(args.name, **_rules(admin.update_board, args)),
        "board roster": lambda: admin.import_roster(args.name, args.roster, **keywords_of(admin.import_roster, args)),
        "board teams": lambda: admin.teams(args.name),
        "board extend": lambda: admin.extend(args.name, args.team, args.deadline),
        "board results": lambda: admin.results(args.name, **keywords_of(admin.results, args)),
        "board close": lambda: admin.close_board(args.name),
        "board submissions": lambda: client.submissions(args.name),
        "board export": lambda: admin.export(args.name, args.out, final=args.final, force=args.force),
        "board rescore": lambda: admin.rescore(args.name, args.qrels, **reading_options(args)),
        "board reveal": lambda: _reveal(args, client),
        "board delete": lambda: admin.delete_board(args.name),
    }
    result: Listing | None = actions[f"{args.thing} {args.action}"]()
    return result


def _create_board(args: argparse.Namespace, client: "Client") -> "Listing":
    rules = _rules(client.admin.create_board, args)
    if args.no_public:
        rules["public"] = []
    return client.admin.create_board(args.name, args.qrels, args.measures, **rules)


def _rules(function: Any, args: argparse.Namespace) -> dict[str, Any]:
    rules = keywords_of(function, args)
    if args.description_file is not None:
        from evalkit.inputs.whole_text import read_text

        rules["description"] = read_text(args.description_file, args.encoding)
        if not any(
            getattr(args, name, None) for name in ("qrels", "topics", "public", "private", "parent", "topic_texts")
        ):
            rules.pop("encoding", None)
    return rules


def _reveal(args: argparse.Namespace, client: "Client") -> "Listing":
    """Only a person is asked: a script that is not at a terminal could not answer."""
    is_watched = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    if is_watched and not args.yes and client.rules(args.name)["state"] == "closed":
        print(
            f"Show everyone the final results of {args.name}? This cannot be undone. [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError(f"{args.name} was not revealed")
    return client.admin.reveal(args.name)


def _actions(things: Any, thing: str, summary: str) -> Any:
    """A function that adds one action on a kind of thing, and returns its parser."""
    actions = things.add_parser(thing, help=summary).add_subparsers(dest="action", required=True)

    def add_action(action: str, help: str, *, named: bool = thing != "token") -> Any:
        parser = actions.add_parser(action, help=help, description=help, allow_abbrev=False)
        if named:
            parser.add_argument("name", metavar="NAME")
        if thing == "token":
            parser.add_argument("--data", metavar="DIR|URL", help="work on this store, not through a server")
        add_server_options(parser)
        add_format(parser)
        return parser

    return add_action


def _configure_tokens(action: Any) -> None:
    add = action("create", "make a token and print it, once").add_argument
    roles = "up to admin, each may do what the one before may; judge may only judge"
    add("--role", choices=("score", "submit", "admin", "judge"), required=True, help=roles)
    add("--team", help="needed to submit; to judge, the assessor's name")
    action("list", "list the tokens")
    action("revoke", "revoke a token").add_argument("id", metavar="ID", help="as the list shows it")


def _configure_qrels(action: Any) -> None:
    add = action("add", "open qrels to whoever may score")
    add.add_argument("qrels", metavar="QRELS", help="a file or an ir_datasets id, read here")
    add_reading_options(add, runs=False)
    action("list", "list the open qrels", named=False)
    action("delete", "delete open qrels")


def _configure_teams(action: Any) -> None:
    roster = action("roster", "import teams from a sheet, and make a token for each that has none")
    add = roster.add_argument
    add("roster", metavar="SHEET", help="CSV or TSV with a column of teams, or a name on each line")
    add_output(roster, "FILE", "write the sheet with its tokens as CSV, and do not print them")
    add("--team-column", metavar="NAME", help="(default: the one with a name such as team or group)")
    add("--encoding", metavar="NAME", help="of a sheet that is not UTF-8, such as cp1252")
    add("--replace-tokens", action="store_true", help="revoke and replace the tokens that cannot be shown again")
    action("teams", "list the teams, with their deadlines and what is left of their quotas")
    extend = action("extend", "give one team longer to submit, withdraw and choose")
    extend.add_argument("team", metavar="TEAM")
    end = extend.add_mutually_exclusive_group(required=True).add_argument
    end("--deadline", metavar="TIME", help="with its zone, such as 2030-08-03T23:59Z")
    end("--cancel", action="store_true", help="take the team's extension back")
    results = action("results", "list each team's best run, and the teams that have none")
    results.add_argument("--view", choices=("public", "final"), help="(default: public until the reveal)")
    add_output(results, "FILE", "write them as CSV, with the roster's other columns")


def _configure_boards(action: Any) -> None:
    create, update = (
        action("create", "start a shared task"),
        action("update", "change the deadline, quotas, texts or viewing"),
    )
    add = create.add_argument
    add("--qrels", action=Once, help="the hidden judgments; they may come later, with rescore")
    add("--topics", metavar="FILE", help="the queries that a run must cover (default: those of the qrels)")
    add("--title", help="the title of the board's page")
    for parser in (create, update):
        add = parser.add_argument
        add("--deadline", metavar="TIME", help="when submissions close, with its zone, such as 2030-08-01T23:59Z")
        add("--quota", type=int, metavar="N", help="submissions for each team (at first: 10)")
        add(
            "--daily-quota",
            type=int,
            metavar="N",
            help="the same for a day from 00:00 UTC (at first, and with 0: none)",
        )
        shown = parser.add_argument_group("what teams are shown")
        add = shown.add_argument
        add(
            "--public-viewing",
            action=argparse.BooleanOptionalAction,
            help="let anyone read the board, its rules and topics with no token (at first: off)",
        )
        add("--topic-texts", metavar="FILE", help="the queries' texts, for teams to download; or an ir_datasets id")
        add("--query-field", metavar="NAME", help="the column of --topic-texts that holds the text")
        describe = shown.add_mutually_exclusive_group().add_argument
        describe("--description", metavar="TEXT", help="the rules in your own words, as plain text")
        describe("--description-file", metavar="FILE", help="the same, from a file")
    ranking = create.add_argument_group("how runs are ranked")
    public, add = ranking.add_mutually_exclusive_group().add_argument, ranking.add_argument
    public("--public", metavar="FILE", help="the topics behind the scores that teams see (default: a random third)")
    public("--no-public", action="store_true", help="show no scores until the reveal")
    add("--private", metavar="FILE", help="the topics behind the final ranks (default: the rest)")
    add("--max-depth", type=int, metavar="N", help="the most documents for each topic (default: 1000)")
    add("--final-runs", type=int, metavar="N", help="how many of a team's runs count in the end (default: 1)")
    update.add_argument("--encoding", metavar="NAME", help="of a file that is not UTF-8, such as cp1252")
    add_scoring_options(create, runs=False)
    action("list", "list the boards", named=False)
    _configure_teams(action)
    action("close", "make the deadline now, and end every extension")
    action("submissions", "list every team's submissions; with a team's token, its own")
    export = action("export", "write the runs to files, as for pooling")
    add_output(export, "DIR", "the folder for them", required=True)
    export.add_argument("--final", action="store_true", help="only each team's final runs")
    rescore = action("rescore", "score every submission again")
    rescore.add_argument("--qrels", action=Once, help="on this new version of the qrels")
    add_reading_options(rescore, runs=False)
    reveal = action("reveal", "show everyone the results on the private queries; cannot be undone")
    reveal.add_argument("--yes", action="store_true", help="do not ask first, as it does at a terminal")
    action("delete", "delete a board that has no submissions")
