"""The texts of a board's topics, which its teams can download."""

from collections.abc import Mapping
from typing import Any

from evalkit.core.ids import id_text


def read_texts(source: Any, field: str | None = None, notices: list[str] | None = None) -> dict[str, str]:
    """By id, from `{id: text}`, a file of queries or a collection. `field` names the columns that hold the text."""
    if isinstance(source, Mapping) and field is None and all(isinstance(each, str) for each in source.values()):
        return {id_text(id): text for id, text in source.items()}
    from evalkit.retrieval.collections.queries import read_queries

    queries = read_queries(source, field)
    if notices is not None:
        notices += queries.notices
    return dict(zip(queries.ids.tolist(), queries.texts.to_pylist(), strict=True))
