"""The pieces of Markdown that the generated pages share."""

import re


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def code(words):
    return ", ".join(f"`{word}`" for word in words)


def table(columns, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |" for cells in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])
