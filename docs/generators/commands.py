"""Every command, from its parser. A group of options that several commands have is shown once, at the end."""

import argparse
import re
import textwrap
from collections import Counter
from typing import NamedTuple

from docs.generators._markdown import code, table
from evalkit.cli._main import GROUPS, command_names, load_command, parser_of


class Group(NamedTuple):
    title: str
    about: str
    rows: tuple


def with_subcommands(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in dict.fromkeys(action.choices.values()):
                yield from with_subcommands(each)


def prose(text):
    """Help is written for the terminal, where nothing is markup."""
    plain = " ".join(text.replace("%%", "%").split())
    pieces = re.split(r"((?<![\w-])--?[a-z][a-z-]*\b|\S*[*<_]\S*(?<![,.;:]))", plain)
    return "".join(f"`{piece}`" if number % 2 else piece for number, piece in enumerate(pieces))


def row(action):
    value = "" if action.nargs == 0 else action.metavar or ("" if action.choices else action.dest.upper())
    value = " ".join(value) if isinstance(value, tuple) else value
    typed = code(f"{name} {value}".strip() for name in action.option_strings) or f"`{value or action.dest}`"
    choices = f"One of {code(action.choices)}." if action.choices and not action.metavar else ""
    return typed, ". ".join(filter(None, [prose(action.help or ""), choices]))


def groups_of(parser):
    """The arguments and the usual options as one group, then the others."""
    unlisted = argparse._HelpAction, argparse._SubParsersAction
    arguments, usual, *others = [
        Group(
            group.title,
            prose(group.description or ""),
            tuple(
                row(action)
                for action in group._group_actions
                if not isinstance(action, unlisted) and action.help != argparse.SUPPRESS
            ),
        )
        for group in parser._action_groups
    ]
    return [Group("", "", arguments.rows + usual.rows), *(group for group in others if group.rows)]


def shown(group):
    return [group.about, table(["Option", "Meaning"], group.rows) if group.rows else ""]


def link(title, heading):
    return f"[{title}](#{re.sub(r'[^a-z0-9 -]', '', heading.lower()).replace(' ', '-')})"


def entry(parser, headings):
    summary, *paragraphs = (parser.description or "").split("\n\n")
    parts = [f"## {parser.prog}", *map(prose, [summary, *paragraphs])]
    if parser.epilog:
        parts.append(
            "<!-- not run: the files are yours -->\n```sh\n"
            + textwrap.dedent(parser.epilog.partition("\n")[2])
            + "\n```"
        )
    usual, *others = groups_of(parser)
    parts += shown(usual)
    for group in others:
        parts += [] if group in headings else [f"**{group.title[0].upper()}{group.title[1:]}**", *shown(group)]
    shared = [link(group.title.partition(" (")[0], headings[group]) for group in others if group in headings]
    parts += [f"More options: {', '.join(shared)}."] if shared else []
    return parts if any(parts[1:]) else []


def generated():
    parsers = [each for name in command_names() for each in with_subcommands(parser_of(name))]
    users = Counter(group for parser in parsers for group in groups_of(parser)[1:])
    headings = {}
    for parser in parsers:
        for group in groups_of(parser)[1:]:
            if users[group] > 1:
                first = parser.prog.removeprefix("evalkit ")
                headings.setdefault(group, f"Options of {first} and others: {group.title.partition(' (')[0]}")
    contents = [
        (task, ", ".join(link(name, f"evalkit {name}") for name in command_names() if task == load_command(name).GROUP))
        for task in GROUPS
    ]
    parts = [table(["Task", "Commands"], contents), *(part for each in parsers for part in entry(each, headings))]
    parts += [part for group, heading in headings.items() for part in (f"## {heading}", *shown(group))]
    return "\n\n".join(filter(None, parts))
