"""From paths, folders, patterns and objects to runs with names that tell them apart."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalkit.core.errors import InputError, samples, shown
from evalkit.core.natural_order import natural_order
from evalkit.inputs.files import InputFile
from evalkit.inputs.stray_files import is_stray

_SUFFIXES = re.compile(r"(?<=.)(\.(txt|run|trec|res|[ct]sv|jsonl?|parquet))?(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def name_runs(runs: Any, exclude: Sequence[object] = (), notices: list[str] | None = None) -> dict[str, Any]:
    """`{name: run}`, in the order given.

    `runs` is a `{name: run}` mapping, a path, folder or pattern, or a list of those and of runs in memory. A folder
    gives its files, but not hidden ones or those in `exclude`, such as the qrels. Given `notices` to say so in, it
    also leaves out what plainly is no run. A file is named without its usual suffixes, and with as much of its path as
    it takes to differ from the others.
    """
    if isinstance(runs, Mapping):
        named = {str(name): run for name, run in runs.items()}
        if len(named) < len(runs):
            raise InputError("two runs have the same name")
    else:
        if not is_path(runs) and (not isinstance(runs, Iterable) or hasattr(runs, "shape")):
            raise InputError(f"runs are a list, a {{name: run}} dict, a folder or a pattern, not {type(runs).__name__}")
        sources = list(_expanded([runs] if is_path(runs) else list(runs), exclude, notices))
        named = dict(zip(_unique_names(sources), sources, strict=True))
    if not named:
        raise InputError("no run was given")
    if sum(isinstance(source, str) and source == "-" for source in (*named.values(), *exclude)) > 1:
        raise InputError("only one input can come from standard input")
    return named


def name_on_board(run: Any) -> str:
    """A file's name, in the characters that a server takes."""
    if not (is_path(run) or isinstance(run, InputFile)) or (is_path(run) and _is_folder_of_runs(run)):
        return "run"
    return re.sub(r"[^\w.-]+", "-", next(iter(name_runs([run]))), flags=re.ASCII).strip("._-")[:100] or "run"


def in_found_order(runs: Any) -> list[bool]:
    """For each source of `runs`, whether it gives several files, whose order the user did not choose."""
    return [len(_matches(source) or ()) > 1 for source in (runs if isinstance(runs, list | tuple) else [runs])]


def without_suffixes(name: str) -> str:
    return _SUFFIXES.sub("", name, count=1)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _expanded(sources: list[Any], exclude: Iterable[Any], notices: list[str] | None) -> Iterator[Any]:
    # A file that is named outright is always kept; one that is only found is kept once.
    others = _real_paths(exclude)
    named = {_entry(source) for source in sources if is_path(source)}
    taken = set(named)
    for source in sources:
        if (found := _matches(source)) is None:
            yield source
            continue
        for path in _files_among(found, os.fspath(source), others, named, notices):
            if (entry := _entry(path)) not in taken and os.path.realpath(path) not in others:
                taken.add(entry)
                yield path


def _entry(path: Any) -> tuple[str, str]:
    """A link is a run of its own, as a copy is: caches link every file with the same content to one."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.realpath(folder), name


def _real_paths(sources: Iterable[Any]) -> set[str]:
    paths = (source.name if isinstance(source, InputFile) else source for source in sources)
    return {os.path.realpath(path) for path in paths if is_path(path)}


def _is_folder_of_runs(path: str) -> bool:
    """A folder of Parquet parts is one run."""
    return os.path.isdir(path) and not InputFile(path).parts


def _matches(source: Any) -> list[str] | None:
    """What a folder holds or a pattern matches, in natural order; None for anything else."""
    if not is_path(source):
        return None
    is_folder = _is_folder_of_runs(path := os.fspath(source))
    if not is_folder and (os.path.lexists(path) or not any(character in path for character in "*?[")):
        return None
    matches = glob.glob(os.path.join(glob.escape(path), "*") if is_folder else path, recursive=True)
    return sorted(matches, key=lambda match: (natural_order(without_suffixes(match)), match))


def _files_among(
    found: list[str], source: str, others: set[str], named: set[tuple[str, str]], notices: list[str] | None
) -> list[str]:
    files = [path for path in found if not _is_folder_of_runs(path)]
    if not files:
        cause = "the folder holds no file" if os.path.isdir(source) else "no file matches"
        raise InputError(f"{shown(source, 200)}: {cause}")
    if notices is None:
        return files
    unnamed = (path for path in files if os.path.realpath(path) not in others and _entry(path) not in named)
    strays = [path for path in unnamed if is_stray(path, others)]
    if len(strays) == len(files):
        raise InputError(f"{shown(source, 200)}: has no run, only {samples(map(os.path.basename, strays))}")
    if strays:
        notices.append(f"left out as not runs: {samples(map(os.path.basename, strays), len(strays))}")
    known = others | set(map(os.path.dirname, others))
    folders = [os.path.basename(path) for path in found if path not in files and os.path.realpath(path) not in known]
    if folders and "**" not in source:
        notices.append(f"left out as folders, which only a pattern with ** searches: {samples(folders)}")
    return [path for path in files if path not in strays]


def _candidates(source: Any, position: int) -> list[str]:
    """Names for a run, from the shortest to the most telling."""
    source = source.name if isinstance(source, InputFile) else source
    if not is_path(source):
        name = getattr(source, "name", None)
        is_own = isinstance(name, str) and name not in ("", "run")
        return [without_suffixes(os.path.basename(str(name))) if is_own else f"run{position}"]
    if source == "-":
        return ["stdin"]
    # Bytes that are not UTF-8 could not be printed.
    *folders, file = Path(os.fsencode(os.path.abspath(source)).decode(errors="replace")).parts
    stem = without_suffixes(file)
    depths = range(max(len(folders), 1))
    return ["/".join([*folders[len(folders) - depth :], end]) for depth in depths for end in (stem, file)]


def _unique_names(sources: list[Any]) -> list[str]:
    candidates = [tuple(_candidates(source, position)) for position, source in enumerate(sources, 1)]
    owners: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for options in candidates:
        for name in options:
            owners[name].add(options)
    names = [next((name for name in options if len(owners[name]) == 1), options[0]) for options in candidates]
    taken, seen = set(names), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[index] = f"{name} ({seen[name]})"
    return names
