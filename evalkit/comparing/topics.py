"""The texts that a result shows beside its queries' ids."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit.core.errors import InputError
from evalkit.inputs.datasets import is_dataset


def topics_to_show(topics: Any, qrels: Any, notices: list[str]) -> dict[str, str]:
    """The queries' texts, from `topics` or else from the collection that the qrels name."""
    collection = {} if topics is not None else qrels if is_dataset(qrels) else _beir_folder(qrels)
    if collection is None:
        return {}
    from evalkit.retrieval.collections.collection import load_collection

    try:
        own = load_collection(collection, queries=topics)
        queries = replace(own, judged_queries_only=False).read_queries()
    except InputError as error:
        if topics is not None:
            raise
        notices.append(f"the queries' texts are left out: {error}")
        return {}
    return dict(zip(queries.ids.tolist(), queries.texts.to_pylist(), strict=True))


def _beir_folder(qrels: Any) -> Path | None:
    """The folder that these qrels are, or that holds them as `qrels/SPLIT.tsv`."""
    if not isinstance(qrels, str | os.PathLike):
        return None
    path = Path(qrels).absolute()
    folder = path.parent.parent if path.parent.name == "qrels" else path
    return folder if folder.is_dir() and any(folder.glob("queries.*")) else None
