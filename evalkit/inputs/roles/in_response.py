"""In a live system's response, a result's fields go by the same names as a file's columns.

They may also stand in an object that holds the document's own fields, such as `metadata` or `_source`. A score or a
rank in there is the document's and not the system's, so it is passed over. A result with offsets is known by the id of
its document, not by that of its chunk.
"""

from collections.abc import Sequence
from functools import lru_cache

from evalkit.core.errors import InputError
from evalkit.core.options import hint
from evalkit.inputs.column_names import ROLES, among, usual_names


@lru_cache(256)
def usual_paths(names: tuple[str, ...], chosen: tuple[str, ...], exported: str | None) -> dict[str, str]:
    """The path of each role. `names` are a result's own keys, and then the paths of its document's fields."""
    own, fields = [it for it in names if "." not in it], [it for it in names if "." in it]
    paths = {role: _first(own, role) for role in ("score", "distance", "rank")}
    paths["score"] = paths["score"] or next((it for it in usual_names("engine_score") if it in names), None)
    # A document's bare `start` is more likely a date.
    places = [it for it in names if it.rpartition(".")[2] not in ("start", "end") or {"start", "end"} <= set(own)]
    paths |= {role: _first(places, role) for role in ("start", "end")}
    paths |= {"title": _first(names, "title"), "text": _first(names, "chunk_text") or _first(names, "text", 2)}

    keys = [it for it in own if not any(field.startswith(f"{it}.") for field in fields)]
    of_result = exported or _first(keys, "id") or _first(keys, "doc", 5)
    of_document = _first(fields, "doc", 3) or _first(fields, "id")
    is_inner = paths["start"] or "start" in chosen or set(usual_names("store_record")) & set(own)
    ids = (of_document, of_result) if is_inner else (of_result, of_document)
    paths["doc"] = next(filter(None, (_first(keys, "doc", 3), *ids, _first(keys, "chunk_id"))), None)
    if "page_content" in own and "doc" not in chosen:
        paths |= _of_langchain(names, paths, _first(names, "page"))
    return {role: path for role, path in paths.items() if path}


def _first(paths: Sequence[str], role: str, tiers: int | None = None) -> str | None:
    """The path that ends in the most usual of the role's names, among its first `tiers`."""
    endings = [path.rpartition(".")[2] for path in paths]
    for tier in range(len(ROLES[role][:tiers])):
        if found := among(endings, role, tiers=slice(tier, tier + 1)):
            return paths[endings.index(found[0])]
    return None


def _of_langchain(names: tuple[str, ...], paths: dict[str, str | None], page: str | None) -> dict[str, str | None]:
    """A Document's own id is its chunk's. Offsets need the source, which its metadata names."""
    named = paths["doc"] if "." in (paths["doc"] or "") else None
    source = named or ("metadata.source" if "metadata.source" in names else None)
    if not (paths["start"] and source):
        return {"doc": paths["doc"] or source, "start": None}
    if page:
        by_page, whole = (hint("run_columns", it) for it in (f"doc={source}+{page}", f"doc={source}"))
        raise InputError(f"offsets may count from the start of a page; if so use {by_page}, and if not {whole}")
    return {"doc": source}
