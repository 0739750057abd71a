"""Find the files of a collection in its folder, laid out as in BEIR or under the usual names."""

import re
from pathlib import Path

from evalkit.core.errors import InputError, samples, shown
from evalkit.core.options import hint

_FILE_NAMES = {
    "documents": "corpus|documents|docs|collection",
    "queries": "queries|topics",
    "qrels": "qrels|judgments",
    "links": "links",
}
_SUFFIXES = r"(\.(jsonl|ndjson|json|tsv|csv|txt|parquet|xml|sgml?|trec|trectext|trecweb))?(\.(gz|bz2|xz|zst))?"


def find_file(folder: Path, part: str) -> Path | None:
    return _only_file(folder, _FILE_NAMES[part])


def splits_of(folder: Path) -> list[str]:
    return sorted(file.name.partition(".")[0] for file in folder.glob("qrels/[!.]*"))


def find_qrels(folder: Path, split: str | None = None) -> Path | None:
    """Of several splits, `test` is the default."""
    if not ((splits := splits_of(folder)) or split):
        return find_file(folder, "qrels")
    split = split or ("test" if len(splits) > 1 else splits[0])
    if split not in splits or (qrels := _only_file(folder / "qrels", re.escape(split))) is None:
        choices = samples(splits, 9) or "none"
        raise InputError(
            f"{folder}: no qrels/{shown(split)}.tsv; name a file, or choose {hint('split')} from {choices}"
        )
    return qrels


def _only_file(folder: Path, stem: str) -> Path | None:
    pattern = re.compile(f"({stem}){_SUFFIXES}", re.IGNORECASE)
    files = sorted(file for file in folder.iterdir() if pattern.fullmatch(file.name) and file.is_file())
    # An archive that was unpacked beside itself is no second candidate.
    files = [file for file in files if file.with_suffix("") not in files or not file.suffix]
    if len(files) > 1:
        raise InputError(f"{folder} has both {files[0].name} and {files[1].name}; keep one, or name the files instead")
    return files[0] if files else None
