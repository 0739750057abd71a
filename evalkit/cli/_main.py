"""Find the command, run it, and turn its errors into a message and an exit status.

A command is a module of this package with a docstring (a one-line summary, then its description), `GROUP`,
`EXAMPLES`, `configure(parser)` and `run(args)`. It imports the library inside `run`, so that `--help` stays quick.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType

from evalkit import __version__
from evalkit.cli._streams import finish_output, guard_streams
from evalkit.core.discovery import module_names
from evalkit.core.errors import InputError, shown
from evalkit.core.notices import notices_reported
from evalkit.core.options import hints_as_flags
from evalkit.core.process import run_command, tune_numpy

GROUPS = ("Score runs", "Compare systems", "Run a track", "Build baselines", "Experiment with users", "Serve")
_EXAMPLES = """\
evalkit score run.txt qrels.txt
evalkit compare baseline.txt new.txt qrels.txt -m nDCG@10
evalkit score --help"""


def program() -> None:
    """The `evalkit` command: `main`, in a process that is set up for one short job."""
    name = "".join(sys.argv[1:2])
    # A server is often started with its output closed, and prints only a greeting.
    guard_streams(has_result=name != "serve")
    run_command(partial(main, prepare=None if name == "serve" else tune_numpy), name)


def main(argv: Sequence[str] | None = None, prepare: Callable[[], None] | None = None) -> int:
    """`prepare` is called once the arguments are known to be in order."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with hints_as_flags(), notices_reported():
            try:
                status = _dispatch(arguments, prepare)
            except SystemExit:
                finish_output()
                raise
        finish_output()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except InputError as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return status


def command_names() -> list[str]:
    return [name.replace("_", "-") for name in module_names("evalkit.cli")]


def load_command(name: str) -> ModuleType:
    return import_module(f"evalkit.cli.{name.replace('-', '_')}")


def _refuse(message: str) -> int:
    print(f"evalkit: error: {message}", file=sys.stderr)
    return 2


def _dispatch(arguments: list[str], prepare: Callable[[], None] | None) -> int:
    name = arguments[0] if arguments else "--help"
    if name.startswith("-"):
        _overview_parser().parse_args(arguments or [name])
        return _refuse("name a command first; evalkit --help lists them")
    if name not in command_names():
        from difflib import get_close_matches

        close = get_close_matches(name, command_names(), n=1)
        hint = f"did you mean {close[0]}?" if close else "evalkit --help lists them"
        return _refuse(f"unknown command {shown(name)}; {hint}")
    args = parse_arguments(name, arguments[1:])
    if prepare:
        prepare()
    return load_command(name).run(args) or 0


def parser_of(name: str) -> argparse.ArgumentParser:
    # Each argument is tried on a formatter, which imports shutil to measure the terminal unless it is given a width.
    unshown = partial(argparse.HelpFormatter, width=80)
    parser = argparse.ArgumentParser(prog=f"evalkit {name}", allow_abbrev=False, formatter_class=unshown)
    _configure(parser, load_command(name))
    _shorten_usage(parser)
    return parser


def parse_arguments(name: str, arguments: list[str]) -> argparse.Namespace:
    parser = parser_of(name)
    # Options may stand between the files, which argparse supports only without subcommands.
    parse = parser.parse_args if parser._subparsers else parser.parse_intermixed_args
    return parse(arguments)


def _configure(parser: argparse.ArgumentParser, command: ModuleType) -> None:
    parser.description = command.__doc__
    parser.epilog = _examples(command.EXAMPLES)
    command.configure(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter


def _shorten_usage(parser: argparse.ArgumentParser) -> None:
    """Show only what must be given. All the flags would fill the first screen, and stand above every error."""
    if parser.usage is None:
        formatter = argparse.HelpFormatter(parser.prog, width=1000)
        needed = [each for each in parser._actions if each.required or not each.option_strings]
        formatter.add_usage(None, needed, [], prefix="")
        parser.usage = formatter.format_help().strip() + " [options]" * (not parser._subparsers)
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _shorten_usage(subparser)


def _examples(lines: str) -> str:
    return "examples:\n" + "\n".join(f"  {line}" for line in lines.strip().splitlines())


def _overview_parser() -> argparse.ArgumentParser:
    import shtab

    from evalkit.cli._completion import complete_paths

    commands = {name: load_command(name) for name in command_names()}
    overview = ["Evaluate search, RAG and recommendation systems the TREC way."]
    for group in GROUPS:
        overview.append(f"\n{group}:")
        for name, command in commands.items():
            if group == command.GROUP:
                overview.append(f"  {name:<13}{_summary(command)}")
    parser = argparse.ArgumentParser(
        prog="evalkit",
        usage="evalkit COMMAND [ARGUMENTS]",
        description="\n".join(overview),
        epilog=_examples(_EXAMPLES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    # Completion needs the commands as subparsers, which the help would list a second time and ungrouped.
    completed = argparse.ArgumentParser(prog="evalkit")
    subparsers = completed.add_subparsers()
    for name, command in commands.items():
        _configure(subparsers.add_parser(name, help=_summary(command)), command)
    complete_paths(completed)
    for each in (parser, completed):
        each.add_argument("--version", action="version", version=f"evalkit {__version__}")
        shtab.add_argument_to(each, "--completion", parent=completed, help="print the completion script for a shell")
    return parser


def _summary(command: ModuleType) -> str:
    return (command.__doc__ or "").splitlines()[0]
