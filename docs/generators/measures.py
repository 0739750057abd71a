"""Every built-in measure, from the registry."""

import inspect
import re
import textwrap

from docs.generators._docstrings import prose_of
from docs.generators._markdown import code, table
from docs.generators.api import markdown
from evalkit.measures import groups
from evalkit.measures.catalogue import entry_of, paragraphs_of, traits_of
from evalkit.measures.names import MAX_NAME_LENGTH
from evalkit.measures.pairs import MAX_QUERY_PAIRS
from evalkit.measures.parameters import MAX_CUTOFF
from evalkit.measures.rank_tables import MAX_SUMMED_RANKS
from evalkit.measures.registry import definitions
from evalkit.measures.sets import SETS

LIMITS = {
    "The characters of a name": MAX_NAME_LENGTH,
    "A cutoff": MAX_CUTOFF,
    "The cutoff of SDCG, INSQ and the NERR measures, and of alpha_DCG and ERR_IA with alpha near 0": MAX_SUMMED_RANKS,
    "The preferences of one query, implied ones included": MAX_QUERY_PAIRS,
}


def wrapped(text):
    return textwrap.fill(text, 120, break_long_words=False, break_on_hyphens=False)


def prose(description):
    """Docstrings write parameters bare, for the terminal."""
    marked = re.sub(r"(?<![`(\w.=,])\w+=(?:'[^']*'|\{[^}]*\}|True)", r"`\g<0>`", description)
    return list(map(wrapped, paragraphs_of(marked)))


def generated():
    sets = [(f"`{name}`", code(members)) for name, members in SETS.items()]
    parts = ["## Subtopics, judgment groups and preferences", prose_of(groups)]
    parts += ["## Limits", table(["What", "Limit"], [(what, f"{limit:,}") for what, limit in LIMITS.items()])]
    parts += ["## JSON", markdown(inspect.getdoc(entry_of)), "## Sets", table(["Name", "Members"], sets)]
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
