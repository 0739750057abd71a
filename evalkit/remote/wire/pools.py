"""A pool to judge, as the messages that upload it and from those that bring it back."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core.errors import InputError, counted, samples
from evalkit.core.options import declared, hint
from evalkit.inputs.whole_text import read_text
from evalkit.judging.assessor_options import SharingOptions
from evalkit.judging.pairs import TEXT_COLUMNS, Pairs
from evalkit.judging.scale import read_scale
from evalkit.remote.wire.fields import filled, sendable
from evalkit.v1 import judging_pb2 as pb

_PLAIN_RULES = "title", "language", *declared(SharingOptions)
_BATCH_PAIRS, _BATCH_CHARACTERS = 1000, 1 << 20


def rules_message(options: Mapping[str, Any]) -> pb.JudgingRules:
    if options.get("hold_minutes") == 0:
        raise InputError(f"{hint('hold_minutes')} is a number above 0")
    rules = filled(pb.JudgingRules(), {name: options.get(name) for name in _PLAIN_RULES})
    for value, grade in read_scale(options.get("scale")).items():
        rules.scale.add(value=value, name=grade.name, meaning=grade.meaning)
    if (path := options.get("guidelines")) is not None:
        rules.guidelines = read_text(path, options.get("encoding")).strip()
    return rules


def scale_notices(pairs: Pairs, rules: pb.JudgingRules) -> list[str]:
    grades = np.empty(0) if pairs.grades is None else pairs.grades[~np.isnan(pairs.grades)]
    if not len(odd := grades[~np.isin(grades, [grade.value for grade in rules.scale])]):
        return []
    kept = f"kept {counted(len(odd), 'grade')} of {pairs.name} from outside the scale"
    return [f"{kept}: {samples([f'{grade:g}' for grade in np.unique(odd)])}; see {hint('scale')}"]


def judging_order(pairs: Pairs) -> list[int]:
    """A sample's own, which is random. Else query by query, with the documents shuffled so that no ranking shows."""
    if pairs.design:
        return list(range(len(pairs)))
    places = {query: place for place, query in enumerate(dict.fromkeys(pairs.queries))}
    keys = [
        (places[query], hashlib.sha256(ascii((query, doc)).encode()).digest())
        for query, doc in zip(pairs.queries, pairs.docs, strict=True)
    ]
    return sorted(range(len(pairs)), key=keys.__getitem__)


def pool_request(name: str, pairs: Pairs, order: Sequence[int], rules: pb.JudgingRules) -> pb.CreatePoolRequest:
    digest = hashlib.sha256()
    for batch in batches(pairs, order):
        digest.update(batch.SerializeToString())
    sample = pb.SampleSheet(text_columns=pairs.own_texts) if pairs.design else None
    return pb.CreatePoolRequest(name=name, rules=rules, pairs=len(pairs), upload_id=digest.hexdigest(), sample=sample)


def batches(pairs: Pairs, order: Sequence[int], start: int = 0, **fields: str) -> Iterator[pb.AddPairsRequest]:
    """The pairs from `start` on, in messages of a modest size."""
    grades = [math.nan] * len(pairs) if pairs.grades is None else pairs.grades.tolist()
    batch, size = pb.AddPairsRequest(offset=start, **fields), 0  # type: ignore[arg-type]
    for sent, row in enumerate(order[start:], start + 1):
        texts = {name: sendable(cells[row]) for name, cells in pairs.texts.items()}
        grade, design = None if math.isnan(grades[row]) else grades[row], pairs.design and pairs.design[row]
        batch.pairs.add(query_id=pairs.queries[row], doc_id=pairs.docs[row], texts=texts, grade=grade, design=design)
        size += sum(map(len, texts.values()))
        if size > _BATCH_CHARACTERS or len(batch.pairs) == _BATCH_PAIRS or sent == len(order):
            yield batch
            batch, size = pb.AddPairsRequest(offset=sent, **fields), 0  # type: ignore[arg-type]


def pairs_of(name: str, rows: Sequence[pb.LabelledPair], sample: pb.SampleSheet | None) -> Pairs:
    added = [row.pair for row in rows]
    columns = [each for each in TEXT_COLUMNS if sample and each in sample.text_columns]
    return Pairs(
        name,
        [pair.query_id for pair in added],
        [pair.doc_id for pair in added],
        texts={column: [getattr(pair.texts, column) for pair in added] for column in columns},
        grades=np.array([row.grade if row.HasField("grade") else np.nan for row in rows]),
        design=[pair.design for pair in added] if sample else None,
    )
