"""evalkit's public names, from their signatures and docstrings."""

import inspect
import re
from functools import cached_property
from typing import get_args

import evalkit
import evalkit.spark

COMMON = {"to_dict", "to_table", "to_pandas", "render", "sections"}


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
    return [name for declaration in get_args(annotation) for name in declaration.__annotations__]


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


def members(kind):
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        is_property = isinstance(member, property | cached_property)
        if name.startswith("_") or name in COMMON or not (is_property or inspect.isfunction(member)):
            continue
        if docstring := inspect.getdoc(member):
            summary = " ".join(docstring.split("\n\n")[0].split())
            form, more = (name, "") if is_property else (call_form(name, member), keywords(member))
            yield f"- `.{form}`: {summary} {more}".rstrip()


def entry(name, thing):
    is_made_by_users = not inspect.isclass(thing) or not issubclass(thing, Exception | evalkit.core.results.Result)
    parts = [f"## {name}"]
    parts += [f"`{call_form(f'evalkit.{name}', thing)}`"] if is_made_by_users else []
    parts += [markdown(inspect.getdoc(thing)), keywords(thing) if is_made_by_users else ""]
    parts += ["\n".join(members(thing))] if inspect.isclass(thing) else []
    return "\n\n".join(filter(None, parts))


def generated():
    things = {name: getattr(evalkit, name) for name in evalkit.__all__}
    things |= {f"spark.{name}": getattr(evalkit.spark, name) for name in evalkit.spark.__all__}
    names = sorted(things, key=str.lower)
    contents = " · ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in names if name.islower())
    return "\n\n".join([contents, *(entry(name, things[name]) for name in names)])
