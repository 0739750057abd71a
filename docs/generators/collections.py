"""The conventions, and the ir_datasets ids that select each."""

import inspect

from docs.generators._markdown import code, table
from docs.generators.api import markdown
from evalkit.scoring.collection_conventions import FAMILIES
from evalkit.scoring.conventions import CONVENTIONS, DEFAULT_MEASURES, Convention


def measures(names):
    own = names[: -len(DEFAULT_MEASURES)]
    if own + DEFAULT_MEASURES == names or not names:
        return (f"{code(own)}, then " if own else "") + "the general ones"
    return code(names)


def entry(name, convention):
    settings = [f"{key}={value}".replace(" ", "") for key, value in (convention.settings | convention.rules()).items()]
    sets = f"It sets {code(settings)}. " if settings else ""
    return f"### {name}\n\n{sets}Its measures are {measures(convention.measures)}. {convention.note}".strip()


def generated():
    families = [
        [
            code(each.patterns.split()),
            f"`{each.convention}`",
            str(each.threshold or CONVENTIONS[each.convention].threshold),
            measures(each.measures) if each.measures else "",
        ]
        for each in FAMILIES
    ]
    return "\n\n".join(
        [
            "## Conventions",
            f"The general measures are {code(DEFAULT_MEASURES)}.",
            markdown(inspect.getdoc(Convention.rules)),
            *(entry(*each) for each in CONVENTIONS.items()),
            "## Ids",
            table(["Ids (the first match holds)", "Convention", "Relevant from", "Measures, if its own"], families),
        ]
    )
