"""A model as JSON: plain data, so that loading it runs no code and needs no other library's version.

Version 1 is released: the `state` of each model, the names of its settings and the way it scores must stay readable.
"""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit import __version__
from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.output import PathLike, open_output

if TYPE_CHECKING:
    from evalkit.learning.ranker import Ranker

FORMAT = "evalkit-ranker"
VERSION = 1
MAX_MODEL_BYTES = 1 << 31


def require_storable(ranker: "Ranker") -> None:
    if not ranker.storable:
        raise InputError(f"a {ranker.name} model cannot be stored as plain data; use it in `evalkit select` or Python")


def save_model(ranker: "Ranker", path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
    require_storable(ranker)
    text = json.dumps(_to_document(ranker), default=_encoded, allow_nan=False)
    with open_output(path, force=force, inputs=inputs) as file:
        file.write(text.encode() + b"\n")


def read_document(file: InputFile) -> dict[str, Any]:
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
    return document


def _to_document(ranker: "Ranker") -> dict[str, Any]:
    """A model file is a JSON object.

    Loading it runs no code. It needs neither LightGBM nor, except for `knn`, scikit-learn. Later releases read version
    {VERSION} and give the same scores.

    Keys:
        format, version, evalkit: `{FORMAT}`, {VERSION}, and the release that wrote the file.
        model, settings, training: The method, all its settings, and what `train` reported.
        features, sparse: The names or numbers of the columns, and whether the training file left out zeros.
        scaling: Its `method`, `center` and `factor`. A feature x becomes `(f(x) - center) x factor`.
        state: What was learnt. An array has a `dtype` and `values`. A tree has `feature`, `threshold`, `left`, `right`
            and `value` for each node. A row goes left if it is at most the threshold, and a leaf's `left` is 0. A `knn`
            model holds its training rows.
    """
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
