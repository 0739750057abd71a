"""What a leaderboard or a paper's table is made from, and the TOML file that can describe it."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypedDict

from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.options import Option, declared, hint
from evalkit.core.result_table import Value
from evalkit.inputs.files import open_input
from evalkit.inputs.output import PathLike
from evalkit.scoring.settings import ScoringOptions

MAX_BOARD_FILE_BYTES = 1 << 22
PLACEHOLDER = "{collection}"
_ANY = (object,)
_KINDS = {str: "text", list: "a list", dict: "a table", int: "a whole number", bool: "true or false"}
_IN_TOML: dict[type, type] = {Iterable: list, Mapping: dict, **{kind: kind for kind in _KINDS}}


class BoardKeys(TypedDict, total=False):
    """These keys go at the top of the file, above the first table."""

    title: Annotated[str | None, Option("the title of the page, and the start of a table's caption")]
    description: Annotated[str | None, Option("the text that follows the title")]
    measures: Annotated[str | list[str] | None, Option("the measures; for several collections, nDCG@10 by default")]
    collections: Annotated[dict[str, Any] | None, Option("the collections by name; it is required")]
    runs: Annotated[
        dict[str, Any] | None, Option("the systems by name, in the order of a table's rows; it is required")
    ]


class CollectionKeys(TypedDict, total=False):
    """Each entry of `[collections]` is the name of its qrels, or a table of these keys."""

    qrels: Annotated[str | None, Option("a file, a collection's folder or an ir_datasets id; it is required")]
    topics: Annotated[str | None, Option("the file with the queries' texts")]
    collection: Annotated[str | None, Option("where the documents are, for making runs and showing rankings")]


class RunKeys(TypedDict, total=False):
    """Each entry of `[runs]` is a path, or a table of these keys. Any other key becomes a column of the leaderboard."""

    path: Annotated[
        str | dict[str, str] | None,
        Option(
            "the run's file, in which {collection} stands for each collection's name, or a table with a file for each "
            "collection; with search or tune it is runs/{collection}/NAME.run by default"
        ),
    ]
    search: Annotated[
        dict[str, Any] | None, Option("the ranker and settings with which evalkit baselines makes the run")
    ]
    tune: Annotated[
        dict[str, Any] | None,
        Option(
            "likewise, but with lists of values to choose among, or else the ranker's usual grid; "
            "its measure is the board's first unless it names one"
        ),
    ]


def toml_kinds(*declarations: Any) -> dict[str, tuple[type, ...]]:
    """The types that each key may have in a board file."""
    options = {name: option for each in declarations for name, option in declared(each).items()}
    return {name: tuple(_IN_TOML[kind] for kind in it.kinds if kind in _IN_TOML) for name, it in options.items()}


def in_words(kinds: Iterable[type]) -> str:
    return " or ".join(_KINDS[kind] for kind in kinds)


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
        fix = (
            f"{hint('topics')} is a path with {PLACEHOLDER} in it; or give each collection its topics in the board file"
        )
        own = for_each_collection(topics, self.parts, f"for several collections, {fix}")
        return self._replace(parts={name: part._replace(topics=own[name]) for name, part in self.parts.items()})


def for_each_collection(source: Any, collections: Collection[str], refusal: str) -> dict[str, Any]:
    """Several collections need a path with the placeholder. A single one may have any source."""
    pattern = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if PLACEHOLDER in pattern:
        return {name: pattern.replace(PLACEHOLDER, name) for name in collections}
    if len(collections) > 1:
        raise InputError(refusal)
    return dict.fromkeys(collections, pattern or source)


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
        _check(own, dict.fromkeys(collections, _ANY), f"{place}.path: ")
        return own
    refusal = f"{place}: the path needs {PLACEHOLDER} in it, or is a table of one per collection"
    return for_each_collection(runs, collections, refusal)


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
    _check(document, toml_kinds(BoardKeys, ScoringOptions), "", required=("collections", "runs"))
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
        _check(table, dict.fromkeys(table, _ANY) | {"path": toml_kinds(RunKeys)["path"]}, place, required=["path"])
        if misplaced := table.keys() & {"measures", "convention"}:
            raise InputError(f"{place}{min(misplaced)} holds for all runs, and goes above the first [table]")
        paths = _by_collection(name, table.pop("path"), list(parts))
        _check(paths, dict.fromkeys(parts, (str,)), f"runs.{shown(name)}.path: ")
        for collection, file in paths.items():
            parts[collection].runs[name] = os.path.join(folder, file)
        metadata[name] = {key: _cell(value) for key, value in table.items()}
    return Plan(parts, metadata, recipes=recipes, **{key: document[key] for key in document.keys() & Plan._fields})


def _part(name: str, given: Any, document: dict[str, Any], folder: str) -> Part:
    table = given if isinstance(given, dict) else {"qrels": given}
    _check(table, toml_kinds(CollectionKeys, ScoringOptions), f"collections.{shown(name)}: ", required=["qrels"])
    options = {key: value for key, value in (document | table).items() if key in declared(ScoringOptions)}
    options |= {key: _beside(folder, options[key]) for key in ("queries", "parent") if key in options}
    qrels, topics, collection = (_beside(folder, table.get(key)) for key in declared(CollectionKeys))
    return Part(qrels, options, {}, topics, collection)


def _beside(folder: str, value: Any) -> Any:
    """The file of that name beside the board file if there is one. Otherwise it is a word, such as a dataset's id."""
    is_name = isinstance(value, str) and value.strip("./") and value not in ("judged", "shared")
    return os.path.join(folder, value) if is_name and os.path.exists(os.path.join(folder, value)) else value


def _check(
    table: dict[str, Any], kinds: Mapping[str, tuple[type, ...]], place: str, required: Iterable[str] = ()
) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{place}unknown key {shown(key)}; the keys are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise InputError(f"{place}{key} is {in_words(kinds[key])}")
        if key == "measures" and not all(isinstance(item, str) for item in table[key]):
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
