"""A model as JSON: plain data, so that loading it runs no code and needs no other library's version.

Version 1 is released: the `state` of each model, the names of its settings and the way it scores must stay readable.
"""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from evalkit import __version__
from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.output import PathLike, open_output
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import make_ranker
from evalkit.learning.scaling import Scaling

FORMAT = "evalkit-ranker"
VERSION = 1
MAX_MODEL_BYTES = 1 << 31


def require_storable(ranker: Ranker) -> None:
    if not ranker.storable:
        raise InputError(f"a {ranker.name} model cannot be stored as plain data; use it in `evalkit select` or Python")


def save_model(ranker: Ranker, path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    require_storable(ranker)
    text = json.dumps(_to_document(ranker), default=_encoded, allow_nan=False)
    with open_output(path, force=force, inputs=inputs) as file:
        file.write(text.encode() + b"\n")


def load_model(path: PathLike) -> Ranker:
    """The fitted ranker that `Ranker.save` or `evalkit train` wrote."""
    file = InputFile(path, max_bytes=MAX_MODEL_BYTES)
    with file.open() as stream:
        text = stream.read()
    try:
        document = json.loads(text, object_hook=_decoded, parse_constant=int)  # int refuses NaN and Infinity.
    except (ValueError, TypeError, OverflowError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{file.name} is not a whole evalkit model file; `evalkit train` writes one")
    if (version := document.get("version")) != VERSION:
        raise InputError(f"{file.name} has format version {shown(str(version))}; this evalkit reads version {VERSION}")
    try:
        ranker = _from_document(document)
        if not np.isfinite(ranker.predict(np.zeros((1, len(ranker.names))), [1])).all():
            raise ValueError("it gives scores that are not finite")
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{file.name}: the model is damaged ({type(error).__name__}: {error})") from None
    return ranker


def _to_document(ranker: Ranker) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "evalkit": __version__,
        "model": ranker.name,
        "settings": ranker.settings,
        "features": ranker.names,
        "sparse": ranker.sparse,
        "scaling": ranker.scaling._asdict(),
        "training": ranker.details,
        "state": ranker.fitted_state(),
    }


def _from_document(document: dict[str, Any]) -> Ranker:
    # Scoring needs no measure, and a user's own may not be defined where the model is loaded.
    ranker = make_ranker(document["model"], **document["settings"] | {"measure": None})
    ranker.measure = document["settings"]["measure"]
    del ranker.target
    ranker.names, ranker.sparse = tuple(document["features"]), bool(document["sparse"])
    if not all(isinstance(name, str) for name in ranker.names) or len(set(ranker.names)) < len(ranker.names):
        raise ValueError("the features need distinct names")
    ranker.scaling = Scaling(**document["scaling"])
    if ranker.scaling.method != ranker.scale or {len(part) for part in ranker.scaling[1:]} != {len(ranker.names)}:
        raise ValueError("the scaling does not fit the features")
    ranker.details, ranker.state = document["training"], document["state"]
    return ranker


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "values": value.tolist()}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} is not plain data")


def _decoded(value: dict[str, Any]) -> Any:
    if value.keys() != {"dtype", "values"}:
        return value
    if np.dtype(value["dtype"]).kind not in "biuf":
        raise ValueError("an array holds numbers")
    return np.array(value["values"], value["dtype"])
