"""evalkit's public names and the results that they return, from their signatures and docstrings."""

import inspect
import re
import textwrap
from functools import cached_property
from typing import Unpack, get_args, get_origin

import evalkit
import evalkit.spark
from docs.generators._markdown import anchor
from evalkit.comparing.collections_table import CollectionsTable
from evalkit.core.results import Result
from evalkit.judging.pooling import Pool
from evalkit.judging.sample_result import Sample
from evalkit.remote.admin import Admin
from evalkit.remote.judging import Judging
from evalkit.remote.live_scores import LiveScore
from evalkit.runs.tuning import Tuning
from evalkit.scoring.detailed_scores import DetailedScores
from evalkit.scoring.estimated_scores import EstimatedScores

CLIENTS = {"Client": evalkit.Client, "Client.admin": Admin, "Client.judging": Judging}
# Results that no signature names as a plain class.
OTHER_RESULTS = {CollectionsTable, DetailedScores, EstimatedScores, LiveScore, Pool, Sample, Tuning}
# The page's introduction has these.
COMMON = {"to_dict", "to_table", "to_pandas", "render", "sections", "passed", "assert_passed"}


def call_form(name, function):
    """The signature without annotations, which the docstring explains better."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return name + str(signature.replace(parameters=bare, return_annotation=signature.empty))


def keywords(function):
    """What `**options: Unpack[...]` stands for."""
    last = [*inspect.signature(function).parameters.values()][-1:]
    names = [name for each in last if each.kind == each.VAR_KEYWORD for name in _keys(each.annotation)]
    return f"`**{last[0].name}` takes {', '.join(f'`{name}`' for name in names)}." if names else ""


def _keys(annotation):
    return list(get_args(annotation)[0].__annotations__) if get_origin(annotation) is Unpack else []


def markdown(docstring):
    blocks = []
    for block in re.split(r"\n\n(?=\S)", docstring):
        if block.startswith(">>> "):
            block = f"```pycon\n{block}\n```"
        elif re.match(r"\w+:\n", block):
            entries = re.split(r"\n    (?=\S)", block)[1:]
            block = "\n".join(
                re.sub(r"^(?:([\w*, ]+): )?", _bullet, " ".join(each.split()), count=1) for each in entries
            )
        blocks.append(block)
    return "\n\n".join(blocks)


def _bullet(match):
    return f"- `{match[1]}`: " if match[1] else "- "


def public_things():
    things = {name: getattr(evalkit, name) for name in evalkit.__all__} | CLIENTS
    return things | {f"spark.{name}": getattr(evalkit.spark, name) for name in evalkit.spark.__all__}


def result_classes():
    """Those that public calls return and that are not exported. Two of one name are told apart by their package."""
    things = public_things().values()
    calls = [*filter(inspect.isfunction, things), *(it for kind in CLIENTS.values() for it in members(kind).values())]
    results = [inspect.signature(call).return_annotation for call in calls]
    kinds = {kind for result in results for kind in get_args(result) or [result] if inspect.isclass(kind)}
    kinds = {kind for kind in kinds if issubclass(kind, Result)} - set(things) | OTHER_RESULTS
    names = [kind.__name__ for kind in (*kinds, *things)]
    return {
        kind.__name__ + f" ({kind.__module__.split('.')[1]})" * (names.count(kind.__name__) > 1): kind for kind in kinds
    }


def members(kind):
    """The public methods and properties that evalkit wrote."""
    found = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_") and name not in COMMON}
    return {
        name: member
        for name, member in found.items()
        if is_property(member) or (getattr(member, "__module__", None) or "").startswith("evalkit.")
        if is_property(member) or inspect.isroutine(member)
    }


def is_property(member):
    return isinstance(member, property | cached_property)


def own_docstring(thing):
    """Neither a base class's nor the signature that a dataclass is given."""
    docstring = thing.__doc__ or ""
    return "" if docstring.startswith(f"{thing.__name__}(") else inspect.cleandoc(docstring)


def member_entry(name, member):
    summary, _, details = inspect.getdoc(member).partition("\n\n")
    form, more = (name, "") if is_property(member) else (call_form(name, member), keywords(member))
    first = f"- `.{form}`: {' '.join(summary.split())} {more}".rstrip()
    return first + (f"\n\n{textwrap.indent(markdown(details), '  ')}\n" if details else "")


def entry(name, thing, is_called):
    parts = [f"## {name}", f"`{call_form(f'evalkit.{name}', thing)}`" if is_called else ""]
    parts += [markdown(own_docstring(thing)), keywords(thing) if is_called else ""]
    if inspect.isclass(thing):
        documented = {name: member for name, member in members(thing).items() if inspect.getdoc(member)}
        parts.append("\n".join(member_entry(*each) for each in documented.items()).rstrip())
    return "\n\n".join(filter(None, parts))


def is_called_by_users(thing):
    return not inspect.isclass(thing) or not issubclass(thing, Exception | Result | Admin | Judging)


def links(names):
    return " · ".join(f"[{name}](#{anchor(name)})" for name in names)


def generated():
    public, returned = public_things(), result_classes()
    calls = sorted(name for name, thing in public.items() if not inspect.isclass(thing))
    classes = sorted({*public, *returned}.difference(calls), key=str.lower)
    things = public | returned
    # A class that shares a function's name needs another heading, to have an anchor of its own.
    titles = {name: f"{name} (result)" if name in classes and name.lower() in calls else name for name in things}
    entries = [entry(titles[it], things[it], it in public and is_called_by_users(things[it])) for it in calls + classes]
    return "\n\n".join([f"Functions: {links(calls)}", f"Classes: {links(map(titles.get, classes))}", *entries])
