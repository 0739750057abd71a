"""Messages as the store keeps them: a format version in one byte, then the message as a zstd frame."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from evalkit.core.errors import InputError
from evalkit.core.fingerprint import fingerprint
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.files import MAX_INPUT_BYTES
from evalkit.inputs.load import load_qrels
from evalkit.inputs.options import Reading
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.qrels import qrels_message, qrels_source
from evalkit.remote.wire.runs import ordering_of, parts_of, run_of
from evalkit.v1 import data_pb2 as pb

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

M = TypeVar("M", bound=Message)

_VERSION = b"\x01"
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def freeze(message: Message) -> bytes:
    return _VERSION + zstd.compress(message.SerializeToString(deterministic=True), options=_COMPRESSION)


def thaw(kind: type[M], data: bytes) -> M:
    if data[:1] != _VERSION:
        raise ServerError("FAILED_PRECONDITION", "the store holds data from a later evalkit; upgrade this server")
    return kind.FromString(zstd.decompress(data[1:]))


class StoredQrels(NamedTuple):
    """Qrels as they were sent, since the measures of each call decide whether their groups are read."""

    data: bytes
    name: str

    @classmethod
    def checked(cls, name: str, message: pb.Qrels, max_bytes: int) -> tuple["StoredQrels", Qrels]:
        """What to keep of a message, and its rows."""
        rows = _rows(*qrels_source(message, max_bytes))
        stored = cls(_kept(message), name)
        # A stored file is read as older stores need, with no strata, and no spans, pages or texts known by name.
        if message.HasField("file") and not stored._reads_as(rows):
            stored = cls(_kept(qrels_message(rows, Reading())), name)
        return stored, rows

    @property
    def digest(self) -> str:
        return _digest([self.data])

    def source(self) -> tuple[Any, dict[str, Any]]:
        """What `Evaluator` takes, with its reading options."""
        message = thaw(pb.Qrels, self.data)
        message.name = self.name
        return qrels_source(message, MAX_INPUT_BYTES, is_stored=True)

    def rows(self) -> Qrels:
        return _rows(*self.source())

    def _reads_as(self, rows: Qrels) -> bool:
        try:
            return rows.match == "id" and fingerprint(self.rows(), stratified=True) == fingerprint(
                rows, stratified=True
            )
        except InputError:
            return False


def freeze_run(run: Run) -> tuple[str, list[bytes]]:
    """Its digest and its parts, in one order and layout however the run came."""

    def frozen(block: Run) -> list[bytes]:
        return list(map(freeze, parts_of(block.replace(docs=Ids.from_packed(*block.docs.packed()), lines=None))))

    parts = list(chain.from_iterable(run.select(run.queries.order()).map_blocks(frozen)))
    return _digest(parts), parts


def thaw_parts(parts: Iterable[bytes]) -> Iterator[pb.Run]:
    return (thaw(pb.Run, part) for part in parts)


def thaw_run(parts: Iterable[bytes], name: str) -> Run:
    return Run.concatenate([run_of(part, name, ordering_of(part)) for part in thaw_parts(parts)])


def _kept(message: pb.Qrels) -> bytes:
    kept = pb.Qrels()
    kept.CopyFrom(message)
    # The sender's path is nobody else's business.
    kept.ClearField("name")
    kept.ClearField("notices")
    # The same rows are the same qrels, whatever they were read from.
    kept.ClearField("origin")
    return freeze(kept)


def _digest(frozen: Iterable[bytes]) -> str:
    """Of the messages themselves, as replicas need not compress alike."""
    digest = hashlib.sha256()
    for data in frozen:
        digest.update(zstd.decompress(data[1:]))
    return digest.hexdigest()


def _rows(source: Any, reading: dict[str, Any]) -> Qrels:
    """Qrels that are sound without their groups, or else with them."""
    try:
        return load_qrels(source, **reading)
    except InputError as error:
        try:
            return load_qrels(source, grouped=True, **reading)
        except InputError:
            raise error from None
