"""Rows as a model needs them: with its columns, and in an order that says nothing about the grades."""

from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Ints, Keys
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.feature_rows import FeatureRows, are_numbers, numbered
from evalkit.core.id_index import IdIndex

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BLOCK_VALUES = 1 << 16
_GRADE_NAMES = {"grade", "grades", "label", "labels", "relevance", "relevant", "rel", "rating", "target", "y"}


def canonical(rows: FeatureRows, wanted: Bools | None = None) -> FeatureRows:
    """A copy of the wanted queries, with queries and rows in the order of a hash of their content.

    Files are often sorted by grade. If ties kept that order, a model that scores everything alike would look perfect.
    """
    keys = _row_hashes(rows)
    query_keys = np.add.reduceat(keys, rows.offsets[:-1])
    queries = query_keys.argsort()
    queries = queries if wanted is None else queries[wanted[queries]]
    chosen, offsets = segments.select(rows.offsets, queries)
    order = segments.order_by_keys(_mixed(keys[chosen] + query_keys[queries].repeat(np.diff(offsets))), offsets)
    return rows.take(chosen if order is None else chosen[order], offsets, rows.queries.take(queries))


def check_apart(seen: FeatureRows, held_out: FeatureRows) -> list[str]:
    """Refuse held-out queries that `seen` holds too. Files may number their queries alike or anew, so rows decide.

    A copy of a query has the same features and grades. When a dataset is split, copies go to one part. A validation or
    test file is refused if it has a copy of a training query under the same id, or if most of its queries are copies. A
    few copies under other ids get a notice.
    """
    if are_numbers(seen.names) != are_numbers(held_out.names):
        seen, held_out = (_by_number(rows) for rows in (seen, held_out))
    ours, theirs = _query_hashes(seen), _query_hashes(held_out.with_columns(seen.names))
    known, has_pairs = IdIndex(seen.queries).find(held_out.queries), held_out.has_pairs()
    is_copy = np.isin(theirs, ours) & has_pairs
    copies = held_out.queries.take(is_copy)
    # Under other ids, a few copies may be a query that users really asked again.
    if (is_copy & (known >= 0) & (ours[known] == theirs)).any() or 2 * len(copies) > has_pairs.sum():
        raise InputError(f"{held_out.name} is not held out: it repeats queries of {seen.name} ({samples(copies)})")
    notices = []
    if len(copies):
        what = counted(len(copies), "query has", "queries have")
        notices.append(f"{held_out.name}: {what} the same rows and grades as one of {seen.name} ({samples(copies)})")
    if seen.has_query_ids and held_out.has_query_ids and len(shared := held_out.queries.take(known >= 0)):
        notices.append(
            f"{held_out.name} and {seen.name} share {counted(len(shared), 'query id')} ({samples(shared)}); "
            "if these are the same queries, split by query and not by row"
        )
    return notices


def check_no_grades(rows: FeatureRows) -> None:
    """Refuse a data frame that was passed whole, with its column of grades among the features."""
    for name in rows.names:
        if name.lower() in _GRADE_NAMES and np.array_equal(rows.with_columns([name]).features[:, 0], rows.grades):
            raise InputError(f"{rows.name}: the feature {shown(name)} is the grades themselves; leave that column out")


def originals(rows: FeatureRows) -> Ints:
    """For each query, the first by id that has the same rows and grades. One with no pair stands for itself."""
    order = rows.queries.order()
    order = order[rows.has_pairs()[order]]
    _, firsts, codes = np.unique(_query_hashes(rows)[order], return_index=True, return_inverse=True)
    found = np.arange(len(rows.queries))
    found[order] = order[firsts[codes]]
    return found


def _by_number(rows: FeatureRows) -> FeatureRows:
    return rows if are_numbers(rows.names) else rows.replace(names=numbered(len(rows.names)))


def _query_hashes(rows: FeatureRows) -> Keys:
    hashes: Keys = np.add.reduceat(_row_hashes(rows), rows.offsets[:-1])
    return hashes


def _row_hashes(rows: FeatureRows) -> Keys:
    """Equal for rows with equal features and grades."""
    rows.check_size()
    factors = _mixed(np.arange(1, len(rows.names) + 1, dtype=np.uint64)) | 1
    hashes, step = np.empty(len(rows), np.uint64), _BLOCK_VALUES // len(factors)
    for start in range(0, len(rows), step):
        features = rows.replace(features=rows.matrix[start : start + step]).features
        bits = features.view(f"u{features.itemsize}").astype(np.uint64, copy=False)
        hashes[start : start + step] = np.einsum("ij,j->i", bits ^ bits >> 32, factors)
    return _mixed(_mixed(hashes) + (rows.grades + 0.0).view(np.uint64))


def aligned(rows: FeatureRows, names: tuple[str, ...], sparse: bool, notices: list[str]) -> FeatureRows:
    """The rows with the columns of a model that learnt `names`, from rows that were `sparse` or not.

    A model finds named features by name, and others by number. If only one of the model and the file has names, the
    columns are taken in order, with a notice. A file that lacks a feature of the model is refused, unless it is sparse.
    So is a file that numbers its features from 1 where the training file did from 0, or the reverse.
    """
    wanted, is_by_place = names, are_numbers(rows.names) != are_numbers(names)
    by_place = f"{rows.name} names its features and the training rows did not, so they are taken in order"
    if are_numbers(rows.names) and not are_numbers(names):
        wanted = numbered(len(names))
        by_place = f"{rows.name} does not name its features, so they are taken to be, in order, {samples(names, 30)}"
    elif are_numbers(names) and not are_numbers(rows.names):
        rows = _by_number(rows)
    missing, unknown = set(wanted) - set(rows.names), set(rows.names) - set(wanted)
    if _is_shifted(wanted, rows.names) or _is_shifted(rows.names, wanted):
        raise InputError(f"of {rows.name} and the training rows, one numbers its features from 0 and the other from 1")
    # Only in sparse files does an absent feature mean 0.
    if missing and not (are_numbers(wanted) and (sparse or rows.sparse)):
        raise InputError(f"{rows.name} lacks features that the model needs: {samples(sorted(missing))}")
    if unknown and are_numbers(wanted) and not sparse:
        raise InputError(f"{rows.name} has features that the training rows had not: {samples(sorted(unknown))}")
    notice = f"{rows.name}: features that the training rows had not are ignored: {samples(sorted(unknown))}"
    notices += [each for each, holds in ((notice, unknown), (by_place, is_by_place)) if holds and each not in notices]
    return rows.with_columns(wanted).replace(names=names)


def matrix_rows(features: Any, queries: Any, names: tuple[str, ...]) -> FeatureRows:
    """A matrix or data frame that is to be scored by a model that learnt `names`."""
    if set(names) <= {column for column in getattr(features, "columns", ()) if isinstance(column, str)}:
        features = features[list(names)]
    rows = FeatureRows.from_arrays(features, None, queries)
    width = len(rows.names)
    if rows.names != numbered(width):
        return rows
    # A bare matrix has the model's columns, or also those that a sparse training file never mentioned.
    numbers = range("0" not in names, max(map(int, names)) + 1) if are_numbers(names) else range(0)
    if width not in (len(names), len(numbers)):
        every = f", or {len(numbers):,} with those that its training file left out" * (len(numbers) > len(names))
        raise InputError(f"the model has {counted(len(names), 'feature')}{every}, not {width}")
    return (
        rows.replace(names=names)
        if width == len(names)
        else rows.replace(names=tuple(map(str, numbers))).with_columns(names)
    )


def _is_shifted(low: tuple[str, ...], high: tuple[str, ...]) -> bool:
    """Whether only `low` has a feature 0, and `high` goes exactly one further."""
    if "0" not in low or "0" in high or not are_numbers(low + high):
        return False
    return max(map(int, high)) == max(map(int, low)) + 1


def _mixed(keys: Array) -> Keys:
    for shift in (32, 29):
        keys = (keys ^ keys >> shift) * _ODD
    mixed: Keys = keys ^ keys >> 32
    return mixed
