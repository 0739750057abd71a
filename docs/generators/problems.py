"""The kinds of problem that `check` reports."""

import inspect

from docs.generators._markdown import table
from docs.generators.api import markdown
from evalkit.checking.kinds import ERRORS, WARNINGS
from evalkit.checking.problems import Check


def generated():
    parts = []
    for title, kinds in {"Errors": ERRORS, "Warnings": WARNINGS}.items():
        parts += [f"## {title}", table(["Kind", "Meaning"], [(f"`{kind}`", text) for kind, text in kinds.items()])]
    return "\n\n".join([*parts, "## The result", markdown(inspect.getdoc(Check))])
