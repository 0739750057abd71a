"""The options of the commands that train rankers."""

import argparse
import re
from typing import Any

from evalkit.cli._common import add_options, given, named_values
from evalkit.core.errors import InputError
from evalkit.scoring.settings import SettingOptions

_PARTS = {"train": "training", "valid": "validation", "test-set": "test"}


def add_parts(parser: argparse.ArgumentParser, *, tested: bool = False) -> None:
    """The test queries are --test-set, since --test is the paired test in every command."""
    add, names = parser.add_argument, list(_PARTS)[: 2 + tested]
    for name in names:
        add(f"--{name}", metavar="FILE", help=f"the {_PARTS[name]} queries, as a LETOR or SVMlight file")
    if tested:
        add(
            "--dataset",
            action="extend",
            nargs="+",
            metavar="FILE",
            help="all the queries, to be split into those parts",
        )
    add = parser.add_argument_group(
        "files without query ids", "FILE.query and FILE.group are found without these."
    ).add_argument
    for name in names:
        add(f"--{name}-group-sizes", metavar="FILE", help=f"the number of rows of each {_PARTS[name]} query")


def parts(args: argparse.Namespace) -> dict[str, Any]:
    """The files that `add_parts` took, as keywords. One whose group file was named is read here."""
    from evalkit.inputs.letor_files import read_letor

    found = given(args, "dataset")
    for option in _PARTS:
        name = option.replace("-", "_")
        path, sizes = getattr(args, name, None), getattr(args, f"{name}_group_sizes", None)
        if sizes and not path:
            raise InputError(f"--{option}-group-sizes needs --{option}")
        if path:
            found[name] = read_letor(path, group_sizes=sizes) if sizes else path
    return found


def add_settings(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    more = ",..." if several else ""
    add = parser.add_argument_group("model settings").add_argument
    help = "values to try, for the models that have the setting" if several else "a setting of the model"
    add("--set", action="append", default=[], metavar=f"NAME=VALUE{more}", help=f"{help}; repeat for more")
    add(
        "--lambda",
        dest="lambda_",
        metavar=f"VALUE{more}",
        help="the penalty on large weights; short for --set lambda=VALUE",
    )
    add("--scale", metavar=f"HOW{more}", help="standard, log, query or none; short for --set scale=HOW")
    add_options(
        add, SettingOptions, "convention", help="the rules of the measures; letor gives those of LETOR's script"
    )


def settings(args: argparse.Namespace) -> dict[str, Any]:
    short = {"lambda": args.lambda_, "scale": args.scale}
    return named_values([*(f"{name}={value}" for name, value in short.items() if value is not None), *args.set])


def split_values(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    return [value.strip() for value in re.findall(r"(?:\([^()]*\)|\{[^{}]*\}|[^,])+", text)]
