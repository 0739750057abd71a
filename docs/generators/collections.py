"""The conventions, and the ir_datasets ids that select each."""

from docs.generators._markdown import code, table
from evalkit.scoring.collection_conventions import FAMILIES
from evalkit.scoring.conventions import CONVENTIONS, DEFAULT_MEASURES


def measures(names):
    own = names[: -len(DEFAULT_MEASURES)]
    if own + DEFAULT_MEASURES == names or not names:
        return (f"{code(own)}, then " if own else "") + "the general ones"
    return code(names)


def generated():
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
    return "\n\n".join(
        [
            "## Conventions",
            table(["Name", "Settings and rules", "Measures with no `-m`"], conventions),
            "## Ids",
            table(["Ids (the first match holds)", "Convention", "Relevant from", "Measures, if its own"], families),
        ]
    )
