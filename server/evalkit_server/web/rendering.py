"""Templates. Those in `templates/` come before the static reports', so a report that extends base.html gets ours."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader
from markupsafe import Markup

from evalkit.report import html
from evalkit_server.web.guard import POLICY


class Policy:
    """One page's content security policy. It allows just the styles and scripts that passed through it."""

    def __init__(self) -> None:
        self._allowed: dict[str, list[str]] = {"img-src": ["data:"], "connect-src": ["'self'"]}

    def style(self, css: str) -> Markup:
        self._allowed.setdefault("style-src", []).append(f"'{html.digest(css)}'")
        return Markup("<style>%s</style>") % Markup(css)

    def script(self, code: str) -> Markup:
        self._allowed.setdefault("script-src", []).append(f"'{html.digest(code)}'")
        return Markup('<script type="module">%s</script>') % Markup(code)

    def __str__(self) -> str:
        return "; ".join([POLICY, *(" ".join([kind, *sources]) for kind, sources in self._allowed.items())])


def fragment(template: str, **context: Any) -> Markup:
    return Markup(environment().get_template(template).render(context))


@cache
def asset(name: str) -> Markup:
    """A style sheet or script from either folder, as it is."""
    loader = environment().loader
    assert loader
    return Markup(loader.get_source(environment(), name)[0])


@cache
def environment() -> Environment:
    reports = html.environment()
    assert reports.loader
    loader = ChoiceLoader([FileSystemLoader(Path(__file__).with_name("templates")), reports.loader])
    return reports.overlay(loader=loader, auto_reload=False)
