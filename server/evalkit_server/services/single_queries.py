"""Calls about one query at a time, as live traffic makes them: ScoreQueries with one ranking, and ScoreLive."""

from contextlib import ExitStack, suppress
from functools import partial

from evalkit.core.errors import InputError
from evalkit.remote.errors import ServerError
from evalkit.remote.wire.runs import as_dicts
from evalkit.scoring.together import OfOne
from evalkit.v1 import scoring_pb2 as pb
from evalkit.v1.data_pb2 import Run
from evalkit_server.batches import Batches
from evalkit_server.calls import Call
from evalkit_server.evaluators import Evaluators, Prepared
from evalkit_server.failures import failure_of
from evalkit_server.live_streams import Responder
from evalkit_server.uploads import FEW_BYTES, Upload, require_only

_MOST_LIVE_QUERIES = 1000


class SingleQueries:
    def __init__(self, evaluators: Evaluators) -> None:
        self._evaluators, self._batches = evaluators, Batches()

    async def reply(self, request: pb.ScoreQueriesRequest, call: Call) -> pb.ScoreQueriesResponse | None:
        """For a bare ranking of a judged query. Anything else, and every refusal, is left to the general way."""
        run = request.run
        if call.received > FEW_BYTES or len(run.rankings) != 1 or len(run.ListFields()) > 1:
            return None
        if not (prepared := self._evaluators.recall(request)):
            return None
        ranking = run.rankings[0]
        (result,) = await self._batches.score(prepared, [ranking], call)
        if not result:
            result = await prepared.run(call, (Run, call.received.bit_length()), partial(_looked_up, prepared, run))
        if not (result and result.values):
            return None
        reply = pb.ScoreQueriesResponse()
        prepared.single.fill(reply.scores, ranking.query_id, result.values, result.notices, request.packed_per_query)
        return reply

    async def responder(self, first: pb.ScoreLiveRequest, call: Call) -> Responder:
        evaluators = self._evaluators
        opened = evaluators.recall(first) or await call.run(partial(evaluators.get, first))
        # Named qrels are looked up for each request, so an open stream does not keep them in memory.
        heading, kept = opened.heading, None if first.qrels_name else opened
        if kept:
            call.limits.require("max_live_judgments", len(kept.evaluator.qrels))

        async def respond(request: pb.ScoreLiveRequest) -> pb.ScoreLiveResponse:
            prepared = kept or evaluators.recall(first) or await call.run(partial(evaluators.get, first))
            if prepared.heading != heading:
                raise ServerError("FAILED_PRECONDITION", f"the qrels {first.qrels_name} have been replaced")
            reply = pb.ScoreLiveResponse()
            if request is first:
                reply.heading.MergeFromString(heading)
                reply.heading.notices.extend(prepared.evaluator.notices)
            else:
                require_only(request, "queries")
            if len(request.queries) > _MOST_LIVE_QUERIES:
                raise InputError(f"a request may hold at most {_MOST_LIVE_QUERIES:,} queries")
            await self._fill(reply, prepared, request.queries[:], call)
            return reply

        return respond

    async def _fill(
        self, reply: pb.ScoreLiveResponse, prepared: Prepared, queries: list[pb.LiveQuery], call: Call
    ) -> None:
        results = await self._batches.score(prepared, [query.ranking for query in queries], call)
        add, left = reply.results.add, []
        for query, result in zip(queries, results, strict=True):
            if result:
                add(request_id=query.request_id, values=result.values, notices=result.notices or None)
            else:
                left.append((query.ranking, add(request_id=query.request_id)))

        def one_by_one() -> pb.ScoreLiveResponse:
            for ranking, message in left:
                try:
                    values, notices = _scored_alone(prepared, Run(rankings=[ranking]), call)
                    message.MergeFrom(pb.LiveResult(values=values, notices=notices))
                except InputError as error:
                    message.error.code, message.error.message, _ = failure_of(error)
                call.checkpoint()
            return reply

        if left:
            await prepared.run(call, (pb.LiveQuery, call.received.bit_length(), len(left).bit_length()), one_by_one)


def _looked_up(prepared: Prepared, run: Run) -> OfOne | None:
    """The quickest way for a small run of one judged query, if nothing is wrong with it."""
    if rankings := as_dicts(run, bool(run.rankings[0].scores)):
        with suppress(InputError):
            values, notices = prepared.evaluator.values_of_query(*rankings.popitem())
            return OfOne(list(values.values()), notices)
    return None


def _scored_alone(prepared: Prepared, run: Run, call: Call) -> OfOne:
    """As ScoreQueries would."""
    evaluator, size = prepared.evaluator, run.ByteSize()
    if size <= FEW_BYTES and (result := _looked_up(prepared, run)):
        return result
    with ExitStack() as cleanup:
        scores = evaluator.score_queries(Upload(run, call, cleanup).open(bool(evaluator.reading.rank_by), size))
    values = [value for column in scores.values.values() for value in column.tolist()]
    return OfOne(values, scores.notices[len(evaluator.notices) :])
