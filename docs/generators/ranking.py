"""What a custom measure may use, from its docstrings."""

import inspect

from docs.generators.api import call_form, markdown, member_entry
from evalkit.measures import JudgedRanking, Judgments, share
from evalkit.measures.groups import by_group
from evalkit.measures.hits import Hits

METHODS = {
    "ranking": (JudgedRanking, "relevant hits length sum discounted count_so_far cut"),
    "ranking.hits(rel)": (Hits, "count precision_sum reciprocal_rank success sum"),
    "ranking.judgments": (Judgments, "relevant sum remember"),
}


def generated():
    parts = []
    for title, (kind, names) in METHODS.items():
        methods = "\n".join(member_entry(name, getattr(kind, name)) for name in names.split())
        parts += [f"## {title}", markdown(inspect.getdoc(kind)), methods]
    parts.append("## Helpers")
    for name, function in {"evalkit.measures.share": share, "evalkit.measures.groups.by_group": by_group}.items():
        parts += [f"`{call_form(name, function)}`", inspect.getdoc(function)]
    return "\n\n".join(parts)
