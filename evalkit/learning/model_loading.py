"""Turn a model file back into its ranker."""

from typing import Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile
from evalkit.inputs.output import PathLike
from evalkit.learning.model_file import MAX_MODEL_BYTES, read_document
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import make_ranker
from evalkit.learning.scaling import Scaling


def load_model(path: PathLike) -> Ranker:
    """The fitted ranker that `Ranker.save` or `evalkit train` wrote."""
    file = InputFile(path, max_bytes=MAX_MODEL_BYTES)
    document = read_document(file)
    try:
        ranker = _from_document(document)
        if not np.isfinite(ranker.predict(np.zeros((1, len(ranker.names))), [1])).all():
            raise ValueError("it gives scores that are not finite")
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{file.name}: the model is damaged ({type(error).__name__}: {error})") from None
    return ranker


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
