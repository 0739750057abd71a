"""Templates, and the styles and scripts that pages link to.

Those in `templates/` come before the static reports', so a report that extends base.html gets ours.
"""

import re
from collections.abc import Iterable
from datetime import UTC
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.timestamp_pb2 import Timestamp
from jinja2 import ChoiceLoader, Environment, FileSystemLoader
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from evalkit.core.errors import counted
from evalkit.core.escaping import printable
from evalkit.remote.wire.fields import enum_word
from evalkit.report import html
from evalkit_server.web.guard import POLICY

PAGE_POLICY = f"{POLICY}; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:"
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript"}


def fragment(template: str, **context: Any) -> Markup:
    return Markup(environment().get_template(template).render(context))


def style_link(template: str) -> str:
    """The address of the site's styles, followed by the template's block `style` if it has one."""
    has_own = "style" in environment().get_template(template).blocks
    return _link(f"{template.removesuffix('.html') if has_own else 'base'}.css")


def script_link(scripts: Iterable[str]) -> str:
    """The address of these scripts as one module, in which each can use the names of those before it."""
    return _link("+".join(name.removesuffix(".js") for name in scripts) + ".js")


async def static_file(request: Request) -> Response:
    name = request.path_params["name"]
    text, edition = _static(name)
    # During an upgrade, an older replica may be asked for a newer page's file.
    keep = "public, max-age=31536000, immutable" if request.query_params.get("v") == edition else "no-store"
    return Response(text, headers={"cache-control": keep}, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


@cache
def environment() -> Environment:
    reports = html.environment()
    assert reports.loader
    loader = ChoiceLoader([FileSystemLoader(Path(__file__).with_name("templates")), reports.loader])
    ours = reports.overlay(loader=loader, auto_reload=False)
    filters = {"counted": counted, "time": _time, "sentence": _sentence, "lines": _lines, "word": _word}
    ours.filters = ours.filters | filters
    return ours


def _link(name: str) -> str:
    return f"/static/{name}?v={_static(name)[1]}"


@lru_cache(64)
def _static(name: str) -> tuple[bytes, str]:
    stems, _, kind = name.rpartition(".")
    known, scripts = set(environment().list_templates()), [f"{stem}.js" for stem in dict.fromkeys(stems.split("+"))]
    if kind == "css" and f"{stems}.html" in known:
        parts = [_source("base.css"), _source("site.css"), _style_of(f"{stems}.html")]
    elif kind == "js" and known.issuperset(scripts):
        parts = list(map(_source, scripts))
    else:
        raise HTTPException(404)
    text = "\n".join(parts).encode()
    return text, sha256(text).hexdigest()[:12]


def _source(name: str) -> str:
    loader = environment().loader
    assert loader
    return loader.get_source(environment(), name)[0]


def _style_of(name: str) -> Markup:
    template = environment().get_template(name)
    block = template.blocks.get("style")
    return Markup("".join(block(template.new_context({"style_of": _style_of})) if block else ()))


def _time(moment: Timestamp) -> Markup:
    at = moment.ToDatetime(UTC)
    text = f"{at.day} {at:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="%s">%s</time>') % (at.isoformat(timespec="seconds"), text)


def _word(message: Any, field: str) -> str:
    """Such as "open" for a board's `state`."""
    return enum_word(EnumTypeWrapper(message.DESCRIPTOR.fields_by_name[field].enum_type), getattr(message, field))


def _sentence(message: str) -> str:
    """A service's message, made to stand alone. A file's or an option's name at its start keeps its letters."""
    is_word = re.match("[a-z]+ ", message)
    return (message[0].upper() + message[1:] if is_word else message) + "." * (not message.endswith((".", "?")))


def _lines(text: str) -> Markup:
    """Escaped, with its line breaks, which `printable` would spell out."""
    return Markup("\n").join(printable(line.expandtabs(4)) for line in text.splitlines())
