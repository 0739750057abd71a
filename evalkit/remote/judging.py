"""The calls for pools that people judge."""

from collections.abc import Sequence
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.notices import warns
from evalkit.core.options import among, checked
from evalkit.core.progress import progress
from evalkit.inputs.output import PathLike, check_output
from evalkit.judging.assessor_options import TeamOptions
from evalkit.judging.judge_options import TextOptions
from evalkit.remote.connection import Connection
from evalkit.remote.errors import ServerError
from evalkit.remote.listings import Listing, Record
from evalkit.remote.wire.fields import filled
from evalkit.v1 import judging_pb2 as pb


class Judging:
    """`Client.judging`. An admin creates a pool and exports its labels; an assessor judges it a pair at a time.

    `next`, `label`, `skip` and `undo` return the assessor's turn: a dict with the `ticket` that answers it, `query_id`,
    `doc_id`, `query_text`, `description`, `title` and `text`, and in `last_ticket` what `undo` takes. With nothing to
    judge, `ticket` is None. An admin may name the `assessor` to act for.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @warns
    def create_pool(self, name: str, pool: Any, collection: Any = None, **options: Unpack[TeamOptions]) -> Listing:
        """Upload a pool or a sheet with its texts, which are read here. The same call finishes an upload that broke."""
        from evalkit.judging.pairs import read_pairs
        from evalkit.remote.wire import pools as wire

        rules = wire.rules_message(given := checked(TeamOptions, options))
        pairs = read_pairs(pool, collection, **among(TextOptions, given))
        request = wire.pool_request(name, pairs, order := wire.judging_order(pairs), rules)
        made = self._connection.call(request).pool
        rest = wire.batches(pairs, order, made.pairs_received, pool=name, upload_id=request.upload_id)
        for batch in progress(rest, "uploading"):
            made = self._connection.call(batch).pool
        left = [f"the server keeps no added column, so an export will lack {samples(pairs.added)}"] * bool(pairs.added)
        return Listing("pools", [_record(made)], [*pairs.notices, *left, *wire.scale_notices(pairs, rules)])

    def pools(self) -> Listing:
        """The pools, with how many labels each wants and has."""
        listed = self._connection.listed(pb.ListPoolsRequest(), "pools")
        partial = [each.name for each in listed if each.pairs_received < each.pairs]
        notices = [f"the upload of {name} is not complete; create it again to finish it" for name in partial]
        return Listing("pools", map(_record, listed), notices)

    def assessors(self, pool: str) -> Listing:
        """How many pairs each has labelled and skipped. An assessor sees only their own."""
        found = self._pool(pool).assessors
        return Listing("assessors", [{"name": it.name, "labelled": it.labelled, "skipped": it.skipped} for it in found])

    @warns
    def export(self, pool: str, out: PathLike, *, by_assessor: bool = False, force: bool = False) -> Listing:
        """Write the labels so far as qrels, or a sample as its sheet. Disagreements are settled as `vote` does.

        Args:
            by_assessor: write a table with a row for each label instead, for `agreement` and `vote`.
        """
        from evalkit.judging.label_files import write_by_assessor, write_labels
        from evalkit.remote.wire.pools import pairs_of

        check_output(out, force=force)
        first = self._connection.call(pb.ExportLabelsRequest(pool=pool, page_size=1))
        sample = first.sample if first.HasField("sample") else None
        rows = self._connection.listed(pb.ExportLabelsRequest(pool=pool), "pairs")
        judged = [row for row in rows if row.HasField("grade")]
        if not judged and (by_assessor or not sample):
            raise InputError(f"{pool} has no labels yet")
        pairs, left = pairs_of(pool, rows, sample), len(rows) - len(judged)
        notices = [f"{left:,} of the {len(rows):,} pairs {'is' if left == 1 else 'are'} unjudged"] * bool(left)
        if by_assessor:
            write_by_assessor(pairs, [row.labels for row in rows], out, force=force)
        else:
            notices += [*_disagreement(judged), *write_labels(pairs, out, force=force)]
        return Listing("files", [{"pool": pool, "file": str(out), "pairs": len(rows), "judged": len(judged)}], notices)

    def delete_pool(self, name: str, *, with_labels: bool = False) -> None:
        """Delete a pool. One that has labels needs `with_labels`."""
        self._connection.call(pb.DeletePoolRequest(name=name, with_labels=with_labels))

    def next(self, pool: str, *, assessor: str | None = None, revisit_skipped: bool = False) -> Record:
        """The pair that the assessor holds, or else a new one; with `revisit_skipped`, one that they skipped too."""
        return self._turn(pb.NextPairRequest(pool=pool, assessor=assessor, revisit_skipped=revisit_skipped))

    def label(self, pool: str, ticket: str, grade: int, *, assessor: str | None = None) -> Record:
        """Give the ticket's pair a grade of the pool's scale."""
        return self._turn(filled(pb.LabelPairRequest(pool=pool, assessor=assessor, ticket=ticket), {"grade": grade}))

    def skip(self, pool: str, ticket: str, *, assessor: str | None = None) -> Record:
        """Leave the ticket's pair to the other assessors."""
        return self._turn(pb.LabelPairRequest(pool=pool, assessor=assessor, ticket=ticket, skip=True))

    def undo(self, pool: str, ticket: str, *, assessor: str | None = None) -> Record:
        """Take back the grade or skip that was given with this ticket."""
        return self._turn(pb.UndoLabelRequest(pool=pool, assessor=assessor, ticket=ticket))

    def _turn(self, request: Any) -> Record:
        turn = self._connection.call(request).turn
        texts = {name: getattr(turn.texts, name) for name in pb.PairTexts.DESCRIPTOR.fields_by_name}
        ids = {"ticket": turn.ticket or None, "query_id": turn.query_id, "doc_id": turn.doc_id}
        return ids | texts | {"last_ticket": turn.last.ticket or None}

    def _pool(self, name: str) -> Any:
        for pool in self._connection.listed(pb.ListPoolsRequest(), "pools"):
            if pool.name == name:
                return pool
        raise ServerError("NOT_FOUND", f"the server has no pool named {shown(name)}")


def _record(pool: pb.Pool) -> Record:
    counts = {name: getattr(pool, name) for name in ("name", "pairs", "labels_wanted", "labels_given")}
    return counts | {"overlap": pool.rules.overlap}


def _disagreement(judged: Sequence[pb.LabelledPair]) -> list[str]:
    shared = [row for row in judged if len(row.labels) > 1]
    if not (disputed := sum(len(set(row.labels.values())) > 1 for row in shared)):
        return []
    rule = "each has the grade with most votes, and in a tie the median, or the lower of two"
    return [f"assessors disagree on {disputed:,} of {counted(len(shared), 'pair')} that several judged: {rule}"]
