"""Split rows by query, so that no query is on two sides."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.options import hint
from evalkit.core.progress import progress
from evalkit.inputs.letor_files import load_letor, read_letor
from evalkit.inputs.output import PathLike
from evalkit.learning.preparation import originals
from evalkit.learning.ranker import Ranker
from evalkit.runs.cross_validation import deal

_SUFFIXES = r"(\.(txt|dat|letor|svm))?(\.(gz|bz2|xz|zst))?"


class Fold(NamedTuple):
    train: FeatureRows
    valid: FeatureRows
    test: FeatureRows


def deal_queries(rows: FeatureRows, shares: Sequence[float], seed: int = 0) -> list[Ints]:
    """The queries' indices, dealt at random into parts of these relative sizes, whatever the order of the rows.

    Copies of one query under several ids go to one part.
    """
    original = originals(rows)
    part_of = deal(rows.queries, shares, seed, original)
    parts = [(part_of == part).nonzero()[0] for part in range(len(shares))]
    if not all(map(len, parts)):
        distinct = len(np.unique(original))
        what = counted(distinct, "query", "queries") + " (copies count once)" * (distinct < len(original))
        raise InputError(f"{rows.name}: {what} cannot fill {len(shares)} parts")
    return parts


def split_queries(rows: FeatureRows, shares: Sequence[float], seed: int = 0) -> list[FeatureRows]:
    return [rows.select(part) for part in deal_queries(rows, shares, seed)]


def require_three_folds(count: int) -> None:
    if count < 3:
        raise InputError(f"training, validation and test queries need at least 3 folds, not {count}")


def query_folds(rows: FeatureRows, count: int = 5, seed: int = 0) -> Iterator[Fold]:
    """LETOR's rotation over `count` random parts: each is the test part once, and the one before it validates."""
    require_three_folds(count)
    if count > len(rows.queries):
        raise InputError(f"{rows.name}: {counted(len(rows.queries), 'query', 'queries')} cannot fill {count} parts")
    parts = deal_queries(rows, [1] * count, seed)
    for fold in range(count):
        *train, valid, test = parts[fold:] + parts[:fold]
        yield Fold(rows.select(np.concatenate(train)), rows.select(valid), rows.select(test))


def cross_validated_scores(ranker: Ranker, rows: FeatureRows, count: int = 5, seed: int = 0) -> Floats:
    """Each row's score from a copy of `ranker` that neither trained nor validated on the row's query."""
    rows = rows.replace(input_rows=np.arange(len(rows)))
    scores = np.empty(len(rows))
    for train, valid, test in progress(query_folds(rows, count, seed), ranker.name, count):
        model = ranker.with_settings().fit(train, valid=valid if valid.has_pairs().any() else None)
        scores[test.input_rows] = model.predict(test)
    return scores


def load_joined(source: Any) -> FeatureRows:
    """The rows of one source, or of a list of them."""
    return FeatureRows.concatenate(list(map(load_letor, source if isinstance(source, list) and source else [source])))


def given_fold(
    train: Any, valid: Any, test: Any, dataset: Any, seed: int, shares: Sequence[float] = (3, 1, 1)
) -> tuple[FeatureRows, FeatureRows | None, FeatureRows | None]:
    """The parts as they were given, or `dataset` split into these shares."""
    if dataset is None and train is None:
        raise InputError(f"give the training queries with {hint('train')}, or files to split with {hint('dataset')}")
    if dataset is None:
        valid = None if valid is None else load_letor(valid, "valid")
        test = None if test is None else load_letor(test, "test_set")
        return load_letor(train), valid, test
    if any(each is not None for each in (train, valid, test)):
        raise InputError(
            f"{hint('dataset')} is split into training, validation and test queries; leave out those files"
        )
    return Fold(*split_queries(load_joined(dataset), shares, seed))


def named_folds(folds: PathLike | int, dataset: Any, seed: int) -> Iterator[Fold]:
    """A number of folds of `dataset`, or those of a folder. Each is read when its turn comes.

    A folder of folds holds `Fold1` to `Fold5`, each with `train.txt`, `vali.txt` and `test.txt`. Or it holds the files
    `S1` to `S5`. Fold f then trains on three parts starting at S(f), validates on the next and tests on the last.
    """
    if dataset is not None:
        if not str(folds).isdecimal():
            raise InputError(f"with {hint('dataset')}, {hint('folds')} is the number of folds")
        return query_folds(load_joined(dataset), int(str(folds)), seed)
    if isinstance(folds, int) or not os.path.isdir(folds):
        raise InputError(
            f"{folds} is not a folder of Fold1..Fold5 or S1..S5; a number of folds needs {hint('dataset')}"
        )
    if folders := _numbered(Path(folds), r"fold[-_ ]?(\d+)"):
        files = [
            [_part(folder, pattern) for pattern in ("train(ing)?", "val(i|id|idation)?", "test")] for folder in folders
        ]
        return (Fold(*map(read_letor, each)) for each in files)
    if len(parts := _numbered(Path(folds), rf"s(\d+){_SUFFIXES}")) < 3:
        raise InputError(f"{folds} holds neither folders Fold1, Fold2, ... nor three or more files S1.txt, S2.txt, ...")
    loaded = [read_letor(part) for part in parts]
    turns = (loaded[first:] + loaded[:first] for first in range(len(loaded)))
    return (Fold(FeatureRows.concatenate(train), valid, test) for *train, valid, test in turns)


def _numbered(folder: Path, pattern: str) -> list[Path]:
    matches = ((re.fullmatch(pattern, path.name, re.IGNORECASE), path) for path in folder.iterdir())
    found = sorted((int(match[1]), path) for match, path in matches if match)
    if [number for number, _ in found] != list(range(1, len(found) + 1)):
        raise InputError(
            f"{folder}: a part is missing or stands twice among {', '.join(path.name for _, path in found)}"
        )
    return [path for _, path in found]


def _part(folder: Path, pattern: str) -> Path:
    found = [path for path in folder.iterdir() if re.fullmatch(f"{pattern}(set)?{_SUFFIXES}", path.name, re.IGNORECASE)]
    if len(found) != 1:
        raise InputError(f"{folder} needs one file each named train.txt, vali.txt and test.txt")
    return found[0]
