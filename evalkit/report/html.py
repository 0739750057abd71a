"""Self-contained HTML pages, from the templates that extend `templates/base.html`."""

import re
from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evalkit import __version__
from evalkit.core.escaping import printable
from evalkit.inputs.output import PathLike, open_output

_TEMPLATES = Path(__file__).with_name("templates")
_FOLDERS = re.compile(r"(?<![^\s'])(?:/|[A-Za-z]:\\)[^:,]*[/\\]")


def render_page(template: str, *, title: str, scripts: Iterable[str] = (), **context: Any) -> str:
    """A page with its style and the named `scripts` inside it. It can run no other script and fetch nothing.

    Its policy also bars `style` attributes. A script may still set `element.style`.
    """
    parts = {"style": Markup(joined(["base.css"])), "script": Markup(joined(scripts))}
    return environment().get_template(template).render(title=title, version=__version__, **parts, **context)


def render_blocks(template: str, **context: Any) -> dict[str, Markup]:
    """The `header` and `main` of a template that extends `layout`, for the server to put in its own page."""
    module = environment().get_template(template).make_module({"layout": "blocks.html", **context})
    return {name: getattr(module, f"{name}_block") for name in ("header", "main")}


def write_page(path: PathLike, page: str, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    with open_output(path, force=force, inputs=inputs) as file:
        file.write(page.encode())


def without_folders(message: str) -> str:
    """Those of the machine that made a page are nothing to its readers."""
    return _FOLDERS.sub("", message)


def joined(names: Iterable[str]) -> str:
    """These scripts or styles as one."""
    return "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in names)


def digest(text: str) -> Markup:
    """How a content security policy names an inline script or style."""
    return Markup(f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}")


@cache
def environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["digest"] = digest
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
