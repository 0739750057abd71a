"""Docstrings as the text of a page."""

import inspect
import re


def prose_of(thing):
    """A constant in braces, such as `{MANY_STEPS}` or `{_SHARE:.0%}`, is replaced by its value."""
    constants = vars(inspect.getmodule(thing))
    return re.sub(
        r"\{([A-Z_]+|__version__)(:[^{}]+)?\}", lambda found: found[0].format_map(constants), inspect.getdoc(thing)
    )


def first_paragraph(thing):
    return " ".join(prose_of(thing).partition("\n\n")[0].split())
