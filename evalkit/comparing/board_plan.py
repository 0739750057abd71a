"""What a leaderboard or a paper's table is made from, and the TOML file that can describe it."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.options import declared, hint
from evalkit.core.result_table import Value
from evalkit.inputs.files import open_input
from evalkit.inputs.output import PathLike
from evalkit.scoring.settings import ScoringOptions

MAX_BOARD_FILE_BYTES = 1 << 22
PLACEHOLDER = "{collection}"
_KINDS = {str: "text", list: "a list", dict: "a table", int: "a whole number", bool: "true or false"}
_IN_TOML: dict[type, type] = {Iterable: list, Mapping: dict, **{kind: kind for kind in _KINDS}}
_OPTIONS = {
    name: tuple(_IN_TOML[kind] for kind in option.kinds if kind in _IN_TOML)
    for name, option in declared(ScoringOptions).items()
}
_TOP = {"title": str, "description": str, "measures": (str, list), "collections": dict, "runs": dict, **_OPTIONS}


class Part(NamedTuple):
    """One collection: its qrels, the options of its `Evaluator`, its runs by name, and its queries and documents."""

    qrels: Any
    options: dict[str, Any]
    runs: dict[str, Any]
    topics: Any = None
    collection: Any = None


class Recipe(NamedTuple):
    """How `evalkit baselines` makes a run: a ranker with its settings, or with values to choose among."""

    is_tuned: bool
    settings: dict[str, Any]


class Plan(NamedTuple):
    parts: dict[str, Part]
    metadata: Mapping[str, Mapping[str, Value]] = {}
    measures: Any = None
    title: str = ""
    description: str = ""
    recipes: Mapping[str, Recipe] = {}

    @property
    def systems(self) -> list[str]:
        """In the order given, even if the first collection lacks some."""
        return list(dict.fromkeys([*self.metadata, *(name for part in self.parts.values() for name in part.runs)]))

    def measures_or_usual(self, measures: Any) -> Any:
        """The collections' official measures may differ, so several share the one that most papers give."""
        chosen = self.measures if measures is None else measures
        return "nDCG@10" if chosen is None and len(self.parts) > 1 else chosen

    @property
    def inputs(self) -> list[Any]:
        return [source for part in self.parts.values() for source in (part.qrels, part.topics, *part.runs.values())]

    def with_topics(self, topics: Any) -> "Plan":
        """In place of those that it has. A path names each collection's file through the placeholder."""
        pattern = os.fspath(topics) if isinstance(topics, str | os.PathLike) else ""
        if PLACEHOLDER not in pattern and len(self.parts) > 1:
            raise InputError(
                f"for several collections, {hint('topics')} is a path with {PLACEHOLDER} in it; "
                "or give each collection its topics in the board file"
            )
        parts = {
            name: part._replace(topics=pattern.replace(PLACEHOLDER, name) if PLACEHOLDER in pattern else topics)
            for name, part in self.parts.items()
        }
        return self._replace(parts=parts)


def is_board_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".toml")


def plan_of(runs: Any, collections: Any) -> Plan:
    """What a board file would say, from `{system: {collection: run}}` and `{collection: qrels}`."""
    if not (isinstance(runs, Mapping) and isinstance(collections, Mapping) and runs and collections):
        raise InputError("give the runs as {system: {collection: run}}, and the collections as {name: qrels}")
    parts = {str(name): Part(qrels, {}, {}) for name, qrels in collections.items()}
    for name, given in runs.items():
        for collection, run in _by_collection(name, given, list(parts)).items():
            parts[collection].runs[str(name)] = run
    return Plan(parts, {str(name): {} for name in runs})


def _by_collection(name: Any, runs: Any, collections: list[str]) -> dict[str, Any]:
    place = f"runs.{shown(str(name))}"
    if isinstance(runs, Mapping):
        own = {str(collection): run for collection, run in runs.items()}
        _check(own, dict.fromkeys(collections, object), f"{place}.path: ")
        return own
    pattern = os.fspath(runs) if isinstance(runs, str | os.PathLike) else ""
    if len(collections) > 1 and PLACEHOLDER not in pattern:
        raise InputError(f"{place}: the path needs {PLACEHOLDER} in it, or is a table of one per collection")
    return {collection: pattern.replace(PLACEHOLDER, collection) or runs for collection in collections}


def read_plan(path: PathLike) -> Plan:
    """Paths in the file start from its folder."""
    import tomllib

    with open_input(path) as stream:
        content = stream.read(MAX_BOARD_FILE_BYTES + 1)
    if len(content) > MAX_BOARD_FILE_BYTES:
        raise LimitError(f"{path}: a board file holds at most {MAX_BOARD_FILE_BYTES:,} bytes")
    try:
        return _plan(tomllib.loads(content.decode()), os.path.dirname(path))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _plan(document: dict[str, Any], folder: str) -> Plan:
    _check(document, _TOP, "", required=("collections", "runs"))
    parts = {name: _part(name, given, document, folder) for name, given in document["collections"].items()}
    metadata, recipes = {}, {}
    for name, given in document["runs"].items():
        place, table = f"runs.{shown(name)}: ", given if isinstance(given, dict) else {"path": given}
        for key in [key for key in ("search", "tune") if isinstance(table.get(key), dict)]:
            if name in recipes:
                raise InputError(f"{place}give either search or tune")
            recipes[name] = Recipe(key == "tune", table.pop(key))
            stem = re.sub(r"[^\w.=+-]+", "-", name).strip("-.") or "run"
            table.setdefault("path", f"runs/{PLACEHOLDER}/{stem}.run")
        _check(table, {**dict.fromkeys(table, object), "path": (str, dict)}, place, required=["path"])
        if misplaced := table.keys() & {"measures", "convention"}:
            raise InputError(f"{place}{min(misplaced)} holds for all runs, and goes above the first [table]")
        paths = _by_collection(name, table.pop("path"), list(parts))
        _check(paths, dict.fromkeys(parts, str), f"runs.{shown(name)}.path: ")
        for collection, file in paths.items():
            parts[collection].runs[name] = os.path.join(folder, file)
        metadata[name] = {key: _cell(value) for key, value in table.items()}
    return Plan(parts, metadata, recipes=recipes, **{key: document[key] for key in document.keys() & Plan._fields})


def _part(name: str, given: Any, document: dict[str, Any], folder: str) -> Part:
    table = given if isinstance(given, dict) else {"qrels": given}
    _check(
        table,
        {"qrels": str, "topics": str, "collection": str, **_OPTIONS},
        f"collections.{shown(name)}: ",
        required=["qrels"],
    )
    options = {key: value for key, value in (document | table).items() if key in _OPTIONS}
    options |= {key: _beside(folder, options[key]) for key in ("queries", "parent") if key in options}
    qrels, topics, collection = (_beside(folder, table.get(key)) for key in ("qrels", "topics", "collection"))
    return Part(qrels, options, {}, topics, collection)


def _beside(folder: str, value: Any) -> Any:
    """The file of that name beside the board file if there is one. Otherwise it is a word, such as a dataset's id."""
    is_name = isinstance(value, str) and value.strip("./") and value not in ("judged", "shared")
    return os.path.join(folder, value) if is_name and os.path.exists(os.path.join(folder, value)) else value


def _check(table: dict[str, Any], kinds: Mapping[str, Any], place: str, required: Iterable[str] = ()) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{place}unknown key {shown(key)}; the keys are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            allowed = kinds[key] if isinstance(kinds[key], tuple) else [kinds[key]]
            raise InputError(f"{place}{key} is {' or '.join(_KINDS[kind] for kind in allowed)}")
        if key == "measures" and not all(isinstance(item, str) for item in value):
            raise InputError(f"{place}measures are names in quotes")
    for key in required:
        if not table.get(key):
            raise InputError(f"{place}the key {key} is missing or empty")


def _cell(value: Any) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(str(_cell(item)) for item in value)
    return value if isinstance(value, int | float) else str(value)
