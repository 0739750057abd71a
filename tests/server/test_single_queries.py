"""Calls about one query are scored in batches, and no caller can tell."""

import asyncio
from types import SimpleNamespace

import grpc
import pytest

from evalkit import Evaluator
from evalkit.v1 import scoring_pb2 as pb
from evalkit.v1.data_pb2 import Ranking
from evalkit_server import batches
from evalkit_server.evaluators import Prepared
from tests.scoring.test_together import GOOD, QRELS
from tests.server.support import EXAMPLES


class Caller(SimpleNamespace):
    received = 100

    async def run(self, job):
        return job()

    def checkpoint(self):
        pass


@pytest.fixture
def passes(monkeypatch):
    """How many rankings each pass of the engine had."""
    sizes, score = [], batches.score_together
    monkeypatch.setattr(batches, "score_together", lambda e, run: sizes.append(len(run.queries)) or score(e, run))
    monkeypatch.setattr(Prepared, "is_quick", lambda *_: True)
    return sizes


def at_once(calls, cancelled=()):
    async def main():
        waiting = batches.Batches()
        tasks = [asyncio.create_task(waiting.score(*call, Caller())) for call in calls]
        await asyncio.sleep(0)
        for place in cancelled:
            tasks[place].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(main())


def test_waiting_calls_share_a_pass_with_those_of_the_same_evaluator(passes):
    first, second = (Prepared(Evaluator(QRELS, [name])) for name in ("RR", "P@10"))
    assert at_once([(first, [GOOD]), (second, [GOOD] * 2)] * 5) == [[([0.5], [])], [([0.1], [])] * 2] * 5
    assert sorted(passes) == [5, 10]


def test_a_caller_that_leaves_does_not_hold_up_its_batch(passes):
    results = at_once([(Prepared(Evaluator(QRELS, ["RR"])), [GOOD])] * 5, cancelled=[0])
    assert isinstance(results[0], asyncio.CancelledError)
    assert results[1:] == [[([0.5], [])]] * 4


def test_after_a_fault_each_call_is_on_its_own(passes, monkeypatch):
    monkeypatch.setattr(batches, "score_together", lambda *_: 1 / 0)
    assert at_once([(Prepared(Evaluator(QRELS, ["RR"])), [GOOD])] * 5) == [[None]] * 5


def test_short_requests_cannot_ask_for_many_judgments_at_once(passes):
    deep = Prepared(Evaluator({"q": {"a": 1} | dict.fromkeys(map(str, range(30_000)), 0)}, ["RR"]))
    assert at_once([(deep, [GOOD] * 20)]) == [[([0.5], [])] * 20]
    assert at_once([(deep, [GOOD])] * 20) == [[([0.5], [])]] * 20
    assert passes == [8, 8, 4] * 2


def rankings_of_every_sort():
    rows = [line.split() for line in (EXAMPLES / "qrels.txt").read_text().splitlines()]
    for query in [*dict.fromkeys(row[0] for row in rows), "unjudged", ""][-5:]:
        docs = [*dict.fromkeys(row[2] for row in rows), *"stuvwxyz"][-12:]
        for scores in ([], range(12, 0, -1), [1] * 12, range(12), [float("nan")] * 12, [float("inf")] * 12, [1]):
            yield Ranking(query_id=query, doc_ids=docs, scores=scores)
        yield Ranking(query_id=query, doc_ids=docs[:2], scores=[1, 2])
        for odd in ([], docs[:1] * 2, [""], ["a\0b"], docs[::-1]):
            yield Ranking(query_id=query, doc_ids=odd)


def outcome(future):
    try:
        return future.result().SerializeToString(deterministic=True)
    except grpc.RpcError as error:
        return error.code().name, error.details()


@pytest.mark.parametrize(
    "fields", [{}, {"packed_per_query": True, "settings": {"duplicates": "best", "rank_by": "score"}}], ids=str
)
def test_a_reply_among_others_is_the_reply_of_the_general_way(stub, fields):
    fields = fields | {"qrels_name": "small", "measures": ["AP", "nDCG@3", "GMAP", "NumRet", "ERR@5"]}
    method, rankings = stub.method(pb.ScoreQueriesRequest), list(rankings_of_every_sort())

    def send(ranking, **more):
        return method.future(pb.ScoreQueriesRequest(run={"rankings": [ranking], **more}, **fields))

    # Only a bare ranking takes the short way.
    alone = [outcome(send(ranking, whole_queries=True)) for ranking in rankings]
    assert {type(each) for each in alone} == {bytes, tuple}
    for _ in range(3):
        assert list(map(outcome, [send(ranking) for ranking in rankings])) == alone

    del fields["qrels_name"]
    fields.pop("packed_per_query", None)
    first = pb.ScoreLiveRequest(qrels_name="small", queries=[{"ranking": each} for each in rankings], **fields)
    (live,) = stub([first])
    for result, expected in zip(live.results, alone, strict=True):
        if isinstance(expected, tuple):
            assert (result.error.code, result.error.message) == expected
        else:
            scores = pb.ScoreQueriesResponse.FromString(expected).scores
            assert [*live.heading.notices, *result.notices] == scores.notices
            by_label = dict(zip((each.label for each in live.heading.measures), result.values, strict=False))
            assert by_label == pytest.approx(dict(scores.summary), abs=1e-4)
            assert all(by_label == dict(each.values) for each in scores.per_query)
