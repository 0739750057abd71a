"""Tell the JSON of `evalkit score` from a run. It is read in `scoring/saved.py`."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile

_KEYS = ("summary", "measures", "settings", "version")


def is_scores_document(document: Mapping[Any, Any]) -> bool:
    """A run's queries could have these names, but none has a text for its ranking."""
    return all(key in document for key in _KEYS) and isinstance(document["version"], str)


def holds_scores(file: InputFile) -> bool:
    """Its keys may have been sorted, which brings `measures` near the start in place of `summary`."""
    head = file.head()
    if not head.lstrip().startswith(b"{") or not (b'"summary"' in head or b'"measures"' in head):
        return False
    from evalkit.inputs.formats._json_members import read_members

    found: dict[str, Any] = {}
    try:
        with closing(read_members(file)) as members:  # type: ignore[type-var]
            for key, value in iter(members.__next__, None):
                if key in _KEYS and is_scores_document(found := found | {key: value}):
                    return True
    except InputError:
        # Whichever reader gets it will say where the JSON is broken.
        pass
    return False
