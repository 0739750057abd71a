"""Options and printing that many commands share, so that one idea has one name and one default."""

import argparse
import sys
from collections.abc import Callable, Iterable
from inspect import unwrap
from typing import Any, TypedDict, get_args

from evalkit.core.errors import InputError, shown
from evalkit.core.escaping import printable
from evalkit.core.options import ConfidenceLevel, Seed, declared, flag
from evalkit.core.results import FORMATS, Result


class _Shared(TypedDict):
    seed: Seed
    confidence_level: ConfidenceLevel


class Once(argparse.Action):
    """For an option that other commands let one repeat: the last value must not silently win."""

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, *_: Any) -> None:
        if getattr(args, self.dest) is not None:
            raise argparse.ArgumentError(self, "takes one value here")
        setattr(args, self.dest, value)


def add_options(add: Callable[..., Any], declaration: Any, *names: str, **changes: Any) -> None:
    """A flag for each declared option, or for those named. One that is not given stays None."""
    for name in names or declared(declaration):
        option = declared(declaration)[name]
        how: dict[str, Any]
        if option.kinds == (bool,):
            how = {"action": argparse.BooleanOptionalAction if option.has_opposite else "store_true", "default": None}
        elif option.choices:
            how = {"choices": option.choices, "metavar": option.metavar, "type": spelled}
        else:
            how = {"metavar": option.metavar, "type": option.kinds[0] if option.kinds else str}
        default = "" if option.default is None or option.default is False else f" (default: {option.default})"
        add(flag(name), **{"dest": name, "help": option.help + default, **how, **changes})


def add_format(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="how to print the result (default: table)")


def add_seed(parser: argparse._ActionsContainer) -> None:
    add_options(parser.add_argument, _Shared, "seed", type=_seed, default=declared(_Shared)["seed"].default)


def add_confidence_level(parser: argparse._ActionsContainer) -> None:
    add_options(parser.add_argument, _Shared, "confidence_level", default=declared(_Shared)["confidence_level"].default)


def add_output(parser: argparse.ArgumentParser, metavar: str, help: str, *, required: bool = False) -> None:
    parser.add_argument("--out", metavar=metavar, required=required, help=help)
    parser.add_argument("--force", action="store_true", help="replace an output that exists")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that were given, as keywords. The library supplies the defaults of the others."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def keywords_of(function: Callable[..., Any], args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given and that `function` takes, as keywords of its own or as declared `**options`."""
    function = unwrap(function)
    declarations = get_args(function.__annotations__.get("options"))
    return given(
        args, *function.__kwdefaults__ or (), *(name for each in declarations for name in each.__annotations__)
    )


def named_values(texts: Iterable[str], option: str = "--set", form: str = "NAME=VALUE") -> dict[str, str]:
    named: dict[str, str] = {}
    for text in texts:
        name, equals, value = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"{option} takes {form}, not {shown(text)}")
        if name in named:
            several = "; select and tune try several as NAME=VALUE,VALUE" * (option == "--set")
            raise InputError(f"{option} {shown(name)} is given twice{several}")
        named[name] = value
    return named


def spelled(word: str) -> str:
    """The name of a method as the library spells it."""
    return word.lower().replace("randomisation", "randomization")


def print_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"note: {printable(notice)}", file=sys.stderr)


def print_result(result: Result, format: str) -> None:
    print(result.render(format), flush=True)
    print_notices(result.notices)


def print_report(result: Result, args: argparse.Namespace) -> None:
    """The report on a file that was written. Where that went to standard output, the report makes way."""
    print(result.render(args.format), file=sys.stderr if args.out == "-" else sys.stdout, flush=True)


def print_written(result: Result, args: argparse.Namespace) -> None:
    print_report(result, args)
    print_notices(result.notices)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("a seed is a whole number from 0")
    return int(text)
