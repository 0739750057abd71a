"""One person's labels in their store. A pool that has changed is stored anew, and starts with the earlier labels."""

from dataclasses import replace

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, joined
from evalkit.core.options import hint
from evalkit.judging.pairs import Pairs
from evalkit.remote.wire.fields import sendable
from evalkit.remote.wire.pools import batches
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.alone.labels_file import LabelsFile
from evalkit_server.store.database import Database
from evalkit_server.store.pools import Pool, PoolStore

# With the query's text, as small collections all number their queries and documents from 1.
_Key = tuple[str, str, str]


class Work:
    """`pool` is the name of the current pool in the store, and `judged` counts the grades that were last saved."""

    def __init__(
        self, database: Database, file: LabelsFile, pairs: Pairs, order: list[int], request: pb.CreatePoolRequest
    ) -> None:
        self._store, self._file, self._pairs, self._order = PoolStore(database), file, pairs, np.array(order)
        self.notices, self.judged = list[str](), 0
        with database.writing():
            earlier = self._store.page()
            self._require_one_scale(earlier, request)
            is_same = bool(earlier) and earlier[-1].request.upload_id == request.upload_id
            self.pool = request.name = f"{len(earlier) + (not is_same):06}"
            if is_same:
                self._store.restate(request)
            else:
                self._store.create(request)
                for batch in batches(replace(pairs, grades=self._carried(earlier)), order):
                    self._store.add(self.pool, request.upload_id, batch.offset, batch.pairs)
        self._given = np.empty(len(pairs))
        stored = self._store.pairs(self.pool, 0, len(pairs))
        self._given[order] = [pair.grade if pair.HasField("grade") else np.nan for pair in stored]

    def save(self) -> list[str]:
        grades, pairs = self._given.copy(), self._pairs
        labels = self._store.labels(self.pool, 0, len(pairs))
        grades[self._order[[label[0] for label in labels]]] = [label[2] for label in labels]
        self.judged = int(np.count_nonzero(~np.isnan(grades)))
        texts = {name: pairs.text(name) for name in pairs.own_texts}
        return self._file.write(replace(pairs, grades=grades, texts=texts))

    def _require_one_scale(self, earlier: list[Pool], request: pb.CreatePoolRequest) -> None:
        for pool in earlier:
            old, new = ([grade.value for grade in each.rules.scale] for each in (pool.request, request))
            if pool.given and old != new:
                cause = f"the labels in {self._file.folder} are on the scale {joined(map(str, old))}"
                raise InputError(f"{cause}; give that {hint('scale')} again, or another file with {hint('out')}")

    def _carried(self, earlier: list[Pool]) -> Floats:
        """The sheet's own grades, and the earlier labels where it has none."""
        pairs, labels, keys = self._pairs, dict[_Key, int](), list[_Key]()
        for pool in earlier:
            stored = self._store.pairs(pool.name, 0, pool.received, with_texts=True)
            keys = [(pair.query_id, pair.doc_id, pair.texts.query_text) for pair in stored]
            labels |= {keys[at]: grade for at, _, grade in self._store.labels(pool.name, 0, pool.received)}
        now = list(zip(pairs.queries, pairs.docs, map(sendable, pairs.text("query_text")), strict=True))
        if gone := len(labels.keys() & set(keys) - set(now)):
            lost = counted(gone, "label", "labels")
            self._file.require_force(f"{self._file.path} has {lost} of pairs that {pairs.name} does not have")
        own = np.full(len(pairs), np.nan) if pairs.grades is None else pairs.grades
        carried = np.array([labels.get(key, np.nan) for key in now])
        if count := int(np.count_nonzero(np.isnan(own) & ~np.isnan(carried))):
            self.notices.append(f"the pool has changed since the last time; kept {counted(count, 'earlier label')}")
        if count := int(np.count_nonzero(abs(own - carried) > 0)):
            self.notices.append(f"the grades in {pairs.name} replace {counted(count, 'different label')} given earlier")
        return np.where(np.isnan(own), carried, own)
