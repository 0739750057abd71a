"""Docstrings as parts of a page. `{CONSTANT}` or `{_SHARE:.0%}` in one stands for that constant of its module."""

import inspect
import re

from docs.generators._markdown import code
from docs.generators.api import markdown
from evalkit.core.errors import joined


def filled(text, *modules):
    constants = {name: value for module in modules for name, value in vars(module).items()}

    def shown(match):
        value = constants[match[1]]
        return (
            joined(code([str(each)]) for each in value) if isinstance(value, tuple) else format(value, match[2] or "")
        )

    return re.sub(r"(?<!\$)\{(_?[A-Z][A-Z_]+|__version__)(?::([^{}]*))?\}", shown, text)


def prose_of(thing):
    return filled(inspect.getdoc(thing), inspect.getmodule(thing))


def first_paragraph(thing):
    return " ".join(prose_of(thing).partition("\n\n")[0].split())


def described(thing):
    """The whole docstring."""
    return _rendered(prose_of(thing))


def rules(*things):
    """The docstrings without their first paragraphs, which are for the reader of the code."""
    return "\n\n".join(_rendered(prose_of(thing).split("\n\n", 1)[1]) for thing in things)


def _rendered(text):
    # A list's entries may be headed by plain words, and not only by names in the code.
    return re.sub(r"(?m)^- `([A-Z][a-z][a-z ]+)`:", r"- **\1.**", markdown(text))
