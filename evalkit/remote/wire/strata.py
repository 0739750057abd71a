"""Groups, weights and people's judgments as a message, and back."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile, as_input_file, in_encoding
from evalkit.inputs.load import open_qrels
from evalkit.inputs.options import Reading
from evalkit.remote.wire.fields import sendable
from evalkit.remote.wire.qrels import qrels_message, qrels_source
from evalkit.scoring.measure_choice import needs_groups
from evalkit.v1 import options_pb2 as pb


def strata_message(groups: Any, weights: Any, human_qrels: Any, reading: Reading) -> pb.Strata:
    """Tables travel as they are: it takes the scored queries to tell a header from a first row."""
    from evalkit.inputs.groups_and_weights import read_groups, read_weights
    from evalkit.scoring.human_sample import reading_of_sample

    message = pb.Strata()
    if _is_file(groups):
        message.groups_table.CopyFrom(_table(groups, reading.encoding))
    elif groups is not None:
        message.listed_groups.SetInParent()
        for name, members in read_groups(groups).items():
            message.listed_groups.groups.add(name=name, query_ids=members)
    if _is_file(weights):
        message.weights_table.CopyFrom(_table(weights, reading.encoding))
    elif isinstance(weights, np.ndarray | list | tuple) and not any(hasattr(item, "items") for item in weights[:1]):
        message.listed_weights.CopyFrom(pb.Weights(weights=np.asarray(weights, float).tolist()))
    elif weights is not None:
        listed = read_weights(weights)
        message.listed_weights.CopyFrom(pb.Weights(query_ids=listed, weights=listed.values()))
    if human_qrels is not None:
        message.human_qrels.CopyFrom(qrels_message(human_qrels, reading_of_sample(human_qrels, reading)))
    return message


def strata_options(message: pb.Strata, measures: Sequence[str], max_bytes: int) -> dict[str, Any]:
    """The keywords `groups`, `weights` and `human_qrels`, where they are set."""
    options: dict[str, Any] = {}
    for name, table in (("groups", message.groups_table), ("weights", message.weights_table)):
        if message.WhichOneof(name) == f"{name}_table":  # type: ignore[call-overload]
            options[name] = InputFile(table.content, table.name or name, max_bytes)
    if message.HasField("listed_groups"):
        options["groups"] = {}
        for group in message.listed_groups.groups:
            options["groups"].setdefault(group.name, []).extend(group.query_ids)
    if message.HasField("listed_weights"):
        queries, weights = message.listed_weights.query_ids, message.listed_weights.weights
        if queries and not len(set(queries)) == len(queries) == len(weights):
            raise InputError("weights: each query must be listed once, with one weight")
        options["weights"] = dict(zip(queries, weights, strict=True)) if queries else np.array(weights, float)
    if message.HasField("human_qrels"):
        source, reading = qrels_source(message.human_qrels, max_bytes)
        options["human_qrels"] = open_qrels(source, grouped=needs_groups(measures[:] or None), **reading)
    return options


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | InputFile)


def _table(source: Any, encoding: str | None) -> pb.Table:
    file = as_input_file(in_encoding(source, encoding))
    with file.open() if encoding else file.open_raw() as stored:
        return pb.Table(name=sendable(file.name), content=stored.read())
