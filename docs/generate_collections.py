"""Rewrite the tables that end collections.md: python docs/generate_collections.py"""

from pathlib import Path

from evalkit.scoring.collection_conventions import FAMILIES
from evalkit.scoring.conventions import CONVENTIONS, DEFAULT_MEASURES

PAGE = Path(__file__).with_name("collections.md")
MARK = "<!-- The rest is written by generate_collections.py. -->\n"


def code(words):
    return ", ".join(f"`{word}`" for word in words)


def measures(names):
    own = names[: -len(DEFAULT_MEASURES)]
    if own + DEFAULT_MEASURES == names or not names:
        return (f"{code(own)}, then " if own else "") + "the general ones"
    return code(names)


def table(heading, columns, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (columns, *rows)]
    return "\n".join([f"\n## {heading}\n", lines[0], "|---" * len(columns) + "|", *lines[1:], ""])


def page():
    conventions = [
        [
            f"`{name}`",
            code(f"{key}={value}".replace(" ", "") for key, value in {**each.settings, **each.rules()}.items()),
            measures(each.measures),
        ]
        for name, each in CONVENTIONS.items()
    ]
    families = [
        [
            code(each.patterns.split()),
            f"`{each.convention}`",
            str(each.threshold or CONVENTIONS[each.convention].threshold),
            measures(each.measures) if each.measures else "",
        ]
        for each in FAMILIES
    ]
    return (
        PAGE.read_text(encoding="utf-8").partition(MARK)[0]
        + MARK
        + table("Conventions", ["Name", "Settings and rules", "Measures with no `-m`"], conventions)
        + table("Ids", ["Ids (the first match holds)", "Convention", "Relevant from", "Measures, if its own"], families)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
