"""Collections of ir_datasets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from evalkit.core.conflicts import settle_conflicts
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels


def is_dataset(source: object) -> bool:
    """Whether `source` is an ir_datasets object, or text that can only be meant as the id of one."""
    if isinstance(source, str):
        return source != "-" and not os.path.exists(source)
    return type(source).__module__.startswith("ir_datasets.") and hasattr(source, "has_qrels")


def load_dataset(source: Any) -> Any:
    if not isinstance(source, str):
        return source
    import ir_datasets

    try:
        with fetching(source, "its list of files"):
            return ir_datasets.load(source)
    except KeyError:
        from difflib import get_close_matches

        close = get_close_matches(source, list(ir_datasets.registry), n=1, cutoff=0.8)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise InputError(f"{shown(source, 200)}: no such file, and not an ir_datasets id{hint}") from None


def dataset_id(dataset: Any) -> str | None:
    return str(dataset.dataset_id()) if hasattr(dataset, "dataset_id") else None


def id_of(source: Any) -> str | None:
    """The id of the collection that `source` names or is, if it is one."""
    if not is_dataset(source):
        return None
    return source if isinstance(source, str) else dataset_id(source)


@contextmanager
def fetching(name: object, what: str) -> Iterator[None]:
    """ir_datasets downloads a part when it is first read."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name}: ir_datasets could not fetch {what}: {error}") from error


def read_dataset_qrels(source: Any, grouped: bool = False) -> Qrels:
    dataset = load_dataset(source)
    name = source if isinstance(source, str) else dataset_id(dataset)
    if not dataset.has_qrels():
        import ir_datasets

        parts = [part for part in ir_datasets.registry if part.startswith(f"{name}/")]
        judged = [part for part in parts if ir_datasets.load(part).has_qrels()]
        hint = f"; these do: {', '.join(judged)}" if judged else ""
        raise InputError(f"{name or 'the collection'} has no qrels{hint}")
    with fetching(name, "the qrels"):
        rows = list(dataset.qrels_iter())

    def ids(field: str) -> Ids:
        return Ids.from_strings(list(map(attrgetter(field), rows)))

    columns = ids("query_id"), ids("doc_id"), np.array([row.relevance for row in rows], float)
    if rows and hasattr(rows[0], "subtopic_id"):
        qrels = Qrels.from_grouped_rows(*columns, ids("subtopic_id"), name=name or "").replace(dataset_id=name)
        return qrels if grouped else qrels.checked(grouped=True)
    if rows and grouped and hasattr(rows[0], "iteration"):
        qrels = Qrels.from_grouped_rows(*columns, ids("iteration"), name=name or "")
    else:
        qrels = Qrels.from_rows(*columns, name=name or "")
    if name is None:
        return qrels
    # Nobody can mend a published collection. Its rows may be of passages, stances or single assessors.
    return settle_conflicts(qrels, "mean" if name.startswith("codesearchnet/") else "highest").replace(dataset_id=name)
