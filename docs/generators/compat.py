"""The stand-ins for trec_eval and pytrec_eval, from their docstrings."""

import inspect

from docs.generators._docstrings import prose_of
from docs.generators.api import call_form, markdown, member_entry
from evalkit.compat import pytrec_eval, trec_eval


def generated():
    parts = ["## evalkit trec-eval", prose_of(trec_eval), "## evalkit.compat.pytrec_eval", prose_of(pytrec_eval)]
    for name in [*pytrec_eval.__all__, "install"]:
        if callable(thing := getattr(pytrec_eval, name)):
            parts += [f"### {name}", f"`{call_form(name, thing)}`", markdown(inspect.getdoc(thing))]
            parts += [member_entry("evaluate", thing.evaluate)] if inspect.isclass(thing) else []
    return "\n\n".join(parts)
