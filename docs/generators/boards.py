"""The keys of a board file, from their declarations."""

from docs.generators._docstrings import prose_of
from docs.generators._markdown import table
from evalkit.comparing.board_plan import BoardKeys, CollectionKeys, RunKeys, in_words, toml_kinds
from evalkit.core.options import declared

SECTIONS = {"The board": BoardKeys, "A collection": CollectionKeys, "A run": RunKeys}


def generated():
    parts = []
    for title, keys in SECTIONS.items():
        rows = [[f"`{name}`", in_words(kinds), declared(keys)[name].help] for name, kinds in toml_kinds(keys).items()]
        parts += [f"## {title}", prose_of(keys), table(["Key", "Type", "Meaning"], rows)]
    return "\n\n".join(parts)
