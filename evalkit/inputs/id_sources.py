"""The ids of queries or documents, from a list, a file or a collection of ir_datasets."""

import os
from collections.abc import Iterable
from typing import Any

from evalkit.core.errors import InputError
from evalkit.core.ids import Ids, id_text
from evalkit.inputs.datasets import fetching, is_dataset, load_dataset
from evalkit.inputs.files import InputFile


def load_ids(source: Any, role: str) -> Ids | None:
    if source is None:
        return None
    if is_dataset(source):
        dataset = load_dataset(source)
        if not (dataset.has_queries() if role == "query" else dataset.has_docs()):
            raise InputError(f"{source} has no {'queries' if role == 'query' else 'documents'}")
        with fetching(source, "it"):
            records = dataset.queries_iter() if role == "query" else dataset.docs_iter()
            return Ids.from_strings([record[0] for record in records])
    if isinstance(source, str | os.PathLike | InputFile):
        from evalkit.inputs.id_lists import read_ids

        return read_ids(source, role)
    if not isinstance(source, Iterable):
        raise InputError(f"expected ids, a file of them or an ir_datasets collection, not {type(source).__name__}")
    return Ids.from_strings(list(map(id_text, source)))
