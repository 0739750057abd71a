"""Rankers by name, with settings as keywords or as text: `ranksvm(lambda=0.01,scale=none)`."""

import dataclasses
import math
import re
from functools import cache
from numbers import Integral, Real
from typing import Any, Unpack, cast, get_args

from evalkit.core.discovery import import_modules
from evalkit.core.errors import InputError, require_choice, shown
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.learning.options import RankerSettings
from evalkit.learning.ranker import REGISTERED, Ranker

# A setting starts after a comma that is outside any brackets.
_SETTING = re.compile(r"\s*([\w-]+)\s*=\s*((?:[^,(){}]|\{[^{}]*\}|\((?:[^()])*\))*)(?:,|$)")


@cache
def all_rankers() -> dict[str, type[Ranker]]:
    import_modules("evalkit.learning.rankers")
    return dict(sorted(REGISTERED.items()))


class Catalogue(Result):
    """Every model, with its settings' defaults."""

    def __init__(self) -> None:
        self.notices = []
        self.models: list[dict[str, Any]] = [
            {
                "name": name,
                "family": kind.family,
                "description": (kind.__doc__ or "").splitlines()[0],
                "settings": kind().settings,
            }
            for name, kind in all_rankers().items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"models": self.models, "notices": self.notices}

    def to_table(self) -> Table:
        def own(settings: dict[str, Any]) -> str:
            return " ".join(
                f"{name}={value}" for name, value in settings.items() if name not in ("measure", "convention", "seed")
            )

        return Table(
            ["model", "description", "settings"],
            [(each["name"], each["description"], own(each["settings"])) for each in self.models],
        )

    def sections(self) -> list[Table | str]:
        rows = self.to_table().rows
        return [
            Table(["model", "description"], [row[:2] for row in rows]),
            Table(["model", "settings"], [row[::2] for row in rows]),
        ]


def make_ranker(model: str | Ranker, /, **settings: Unpack[RankerSettings]) -> Ranker:
    """An unfitted ranker, such as `make_ranker("ranksvm", lambda_=0.01)` or `make_ranker("ranksvm(lambda=0.01)")`.

    Settings in the text win over keywords.
    """
    kind, named = parse_model(model)
    fields = {field.name.rstrip("_"): field for field in dataclasses.fields(kind)}
    values = {}
    for key, value in (*settings.items(), *named.items()):
        key = setting_name(key)
        require_choice(f"{kind.name} setting", key, fields)
        values[fields[key].name] = _typed(f"{kind.name}: {key}", value, fields[key].type)
    return kind(**values)


def parse_model(model: str | Ranker) -> tuple[type[Ranker], dict[str, Any]]:
    """The method, and the settings that are named with it."""
    if isinstance(model, Ranker):
        return type(model), model.changed_settings()
    match = re.fullmatch(r"\s*([^()]*?)\s*(?:\((.*)\))?\s*", model)
    if not match or _SETTING.sub("", match[2] or "").strip():
        raise InputError(f"cannot read the model {shown(model)}; write it as name or name(setting=value,...)")
    names = {_plain(word): name for name, kind in all_rankers().items() for word in (name, *kind.aliases)}
    name = names.get(_plain(match[1]), match[1])
    require_choice("model", name, all_rankers())
    return all_rankers()[name], {setting_name(key): text.strip() for key, text in _SETTING.findall(match[2] or "")}


def setting_name(text: str) -> str:
    return text.lower().replace("-", "_").rstrip("_")


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _typed(what: str, value: Any, annotation: Any) -> Any:
    kinds = get_args(annotation) or (annotation,)
    if str in kinds and value is not None and not isinstance(value, dict):
        return str(value)
    if str in kinds or not {int, float, bool} & set(kinds):
        return value
    if type(None) in kinds and (value is None or str(value).lower() == "none"):
        return None
    if bool in kinds:
        require_choice(what, str(value).lower(), ("true", "false"))
        return str(value).lower() == "true"
    kind, accepted, words = (float, Real, "a number") if float in kinds else (int, Integral, "a whole number")
    try:
        if isinstance(value, str | accepted) and math.isfinite(number := kind(cast(Any, value))):
            return number
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{what} must be {words}, not {shown(str(value))}")
