"""JudgingService."""

import math
from collections.abc import Callable, Iterable

from evalkit.core.errors import InputError, LimitError, require_choice
from evalkit.core.model_marks import MOST_GRADES
from evalkit.remote.wire.fields import timestamp
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.access import acting_team
from evalkit_server.calls import Call, rpc
from evalkit_server.names import checked_text
from evalkit_server.pages import number_in, page_of, page_size
from evalkit_server.store.database import Database
from evalkit_server.store.pools import Assessor, Pool, PoolStore, whole
from evalkit_server.store.turns import Desk, desk_of

MOST_PAIRS = 1_000_000
# Assessors wait while a batch is written.
_MOST_IN_BATCH = 10_000


class JudgingService:
    def __init__(self, database: Database) -> None:
        self._database, self._pools = database, PoolStore(database)

    @rpc("admin", changes=True)
    async def create_pool(self, request: pb.CreatePoolRequest, call: Call) -> pb.CreatePoolResponse:
        check_pool(request)
        pool = await call.run(lambda: self._pools.create(request))
        call.subject["pool"] = pool.name
        return pb.CreatePoolResponse(pool=_message(pool))

    @rpc("admin", changes=True)
    async def add_pairs(self, request: pb.AddPairsRequest, call: Call) -> pb.AddPairsResponse:
        _check_pairs(request)
        pool = await call.run(lambda: self._pools.add(request.pool, request.upload_id, request.offset, request.pairs))
        call.subject["pool"] = pool.name
        return pb.AddPairsResponse(pool=_message(pool))

    @rpc("judge")
    async def list_pools(self, request: pb.ListPoolsRequest, call: Call) -> pb.ListPoolsResponse:
        def shown(pool: Pool) -> pb.Pool:
            every = self._pools.assessors(pool.name)
            return _message(pool, (one for one in every if call.caller.role == "admin" or one.name == call.caller.team))

        def listed() -> pb.ListPoolsResponse:
            pools, after = page_of(request, self._pools.page, lambda pool: pool.name)
            return pb.ListPoolsResponse(pools=map(shown, pools), next_page_token=after)

        return await call.run(listed)

    @rpc("admin", changes=True)
    async def delete_pool(self, request: pb.DeletePoolRequest, call: Call) -> pb.DeletePoolResponse:
        await call.run(lambda: self._pools.delete(request.name, request.with_labels))
        call.subject["pool"] = request.name
        return pb.DeletePoolResponse()

    @rpc("judge")
    async def next_pair(self, request: pb.NextPairRequest, call: Call) -> pb.NextPairResponse:
        act = Desk.revisit_skipped if request.revisit_skipped else None
        return pb.NextPairResponse(turn=await self.turn(request.pool, request.assessor, call, act))

    @rpc("judge", changes=True)
    async def label_pair(self, request: pb.LabelPairRequest, call: Call) -> pb.LabelPairResponse:
        if not (request.HasField("grade") or request.skip):
            raise InputError("give a grade, or skip the pair")
        grade = None if request.skip else request.grade
        turn = await self.turn(request.pool, request.assessor, call, lambda desk: desk.answer(request.ticket, grade))
        return pb.LabelPairResponse(turn=turn)

    @rpc("judge", changes=True)
    async def undo_label(self, request: pb.UndoLabelRequest, call: Call) -> pb.UndoLabelResponse:
        turn = await self.turn(request.pool, request.assessor, call, lambda desk: desk.undo(request.ticket))
        return pb.UndoLabelResponse(turn=turn)

    @rpc("admin")
    async def export_labels(self, request: pb.ExportLabelsRequest, call: Call) -> pb.ExportLabelsResponse:
        def export() -> pb.ExportLabelsResponse:
            pool = whole(self._pools.get(request.pool))
            start = min(number_in(request.page_token), pool.received)
            stop = start + page_size(request)
            sample = pool.request.sample if pool.request.HasField("sample") else None
            reply = pb.ExportLabelsResponse(next_page_token=str(stop) * (stop < pool.received), sample=sample)
            for pair in self._pools.pairs(pool.name, start, stop, with_texts=bool(pool.request.sample.text_columns)):
                reply.pairs.add(pair=pair, grade=pair.grade if pair.HasField("grade") else None)
            _add_labels(reply, start, self._pools.labels(pool.name, start, stop))
            return reply

        return await call.run(export)

    async def turn(self, pool: str, named: str, call: Call, act: Callable[[Desk], None] | None) -> pb.Turn:
        assessor = acting_team(call.caller, named or call.caller.team or "admin")

        def work() -> pb.Turn:
            with desk_of(self._database, pool, assessor) as desk:
                if act:
                    act(desk)
                turn = desk.next()
                turn.pool.CopyFrom(_message(desk.pool, [desk.assessor()]))
            return turn

        turn = await call.run(work)
        call.subject["pool"] = pool
        return turn


def check_pool(request: pb.CreatePoolRequest) -> None:
    rules = request.rules
    checked_text("title", rules.title)
    checked_text("upload id", request.upload_id)
    if not request.pairs:
        raise InputError("the pool has no pairs")
    if request.pairs > MOST_PAIRS:
        raise LimitError(f"a pool for people has at most {MOST_PAIRS:,} pairs, and this has {request.pairs:,}")
    if not 2 <= len({grade.value for grade in rules.scale}) == len(rules.scale) <= MOST_GRADES:
        raise InputError(f"a scale has from 2 to {MOST_GRADES:,} grades, each of them once")
    if not 0 <= rules.overlap <= 1:
        raise InputError(f"the overlap is a share from 0 to 1, such as 0.2, and not {rules.overlap:g}")
    if rules.overlap_assessors and not (rules.overlap and 2 <= rules.overlap_assessors <= 100):
        raise InputError("the assessors of an overlap number from 2 to 100, and need an overlap above 0")
    if not 0 <= rules.hold_minutes < math.inf:
        raise InputError("a pair is held for a number of minutes above 0")
    # They travel with every pair.
    if rules.ByteSize() > 100_000:
        raise LimitError("the guidelines and the scale may take 100,000 bytes together")
    if rules.language:
        from evalkit.retrieval.analyzer import Analyzer

        Analyzer.create(rules.language)
    for column in request.sample.text_columns:
        require_choice("column of texts", column, pb.PairTexts.DESCRIPTOR.fields_by_name)


def _check_pairs(request: pb.AddPairsRequest) -> None:
    if len(request.pairs) > _MOST_IN_BATCH:
        raise LimitError(f"add at most {_MOST_IN_BATCH:,} pairs in one call")
    for number, pair in enumerate(request.pairs, request.offset + 1):
        if not (pair.query_id and pair.doc_id and math.isfinite(pair.grade)):
            raise InputError(f"pair {number:,} needs both ids, and a finite grade if it has one")


def _add_labels(reply: pb.ExportLabelsResponse, start: int, labels: list[tuple[int, str, int]]) -> None:
    for position, assessor, grade in labels:
        pair = reply.pairs[position - start]
        pair.labels[assessor] = pair.grade = grade
    if disputed := [pair for pair in reply.pairs if len(set(pair.labels.values())) > 1]:
        from evalkit.judging.votes import vote

        votes = [(str(at), *label) for at, pair in enumerate(disputed) for label in pair.labels.items()]
        table = dict(zip(("doc_id", "assessor", "grade"), map(list, zip(*votes, strict=True)), strict=True))
        for at, winner in vote(table | {"query_id": ["all"] * len(votes)}).to_dict()["all"].items():
            disputed[int(at)].grade = winner


def _message(pool: Pool, assessors: Iterable[Assessor] = ()) -> pb.Pool:
    return pb.Pool(
        name=pool.name,
        rules=pool.request.rules,
        create_time=timestamp(pool.created),
        pairs=pool.request.pairs,
        pairs_received=pool.received,
        labels_wanted=pool.wanted,
        labels_given=pool.given,
        assessors=[pb.Assessor(name=each.name, labelled=each.labelled, skipped=each.skipped) for each in assessors],
    )
