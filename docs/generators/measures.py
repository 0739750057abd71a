"""Every built-in measure, from the registry."""

import inspect
import re
import textwrap

from evalkit.measures.catalogue import entry_of, paragraphs_of, traits_of
from evalkit.measures.registry import definitions
from evalkit.measures.sets import SETS


def wrapped(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def prose(description):
    """Docstrings write parameters bare, for the terminal."""
    marked = re.sub(r"(?<![`(\w.=,])\w+=(?:'[^']*'|\{[^}]*\}|True)", r"`\g<0>`", description)
    return list(map(wrapped, paragraphs_of(marked)))


def generated():
    rows = [f"| `{name}` | {', '.join(f'`{member}`' for member in members)} |" for name, members in SETS.items()]
    parts = ["## Sets", "\n".join(["| Name | Members |", "|---|---|", *rows])]
    families = {}
    for definition in (each for each in definitions().values() if each.is_built_in):
        families.setdefault(inspect.getmodule(definition.formula), []).append(definition)
    for family in sorted(families, key=lambda module: module.__name__):
        title, *introduction = family.__doc__.strip().split("\n\n")
        parts += [f"## {title.rstrip('.')}", *prose("\n\n".join(introduction))]
        for entry in map(entry_of, families[family]):
            others = [f"`{word}`" for word in entry["spellings"][1:] if word not in entry["implied"]]
            facts = f"{'Also written ' + ', '.join(others) + '. ' if others else ''}{traits_of(entry, '`{}`')}"
            parts += [f"### {entry['name']}", f"`{entry['usage']}`", *prose(entry["description"]), wrapped(facts)]
    return "\n\n".join(filter(None, parts)) + "\n"
