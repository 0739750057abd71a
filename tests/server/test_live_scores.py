"""The two-way stream for live traffic."""

import itertools
import queue
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from benchmarks.serving import Server, admin_token
from evalkit import InputError, InputWarning
from evalkit.v1 import scoring_pb2 as pb
from tests.server.support import QRELS, eventually, metric, refused

JUDGED = {"q": {"b": 1, "c": 1}, "7": {"a": 1}}


def asking(*rankings, **fields):
    """Each ranking is the letters of its documents, and is its own request id."""
    queries = [{"request_id": each, "ranking": {"query_id": "q", "doc_ids": list(each)}} for each in rankings]
    return pb.ScoreLiveRequest(queries=queries, **fields)


def opening(*rankings, **fields):
    return asking(*rankings, **{"measures": ["RR"], **({} if "qrels_name" in fields else {"qrels": QRELS}), **fields})


@contextmanager
def talking(server, token=""):
    """`say(request)` waits for its response. `say()` only waits."""
    requests = queue.Queue()
    with server.stub() as stub:
        metadata = [("authorization", f"Bearer {token}")] if token else None
        responses = stub.method(pb.ScoreLiveRequest)(iter(requests.get, None), metadata=metadata, timeout=60)

        def say(request=None):
            if request is not None:
                requests.put(request)
            return next(responses)

        try:
            yield say
        finally:
            requests.put(None)


def values(response):
    return [value for result in response.results for value in result.values]


def test_responses_keep_the_order_and_the_ids(stub):
    rankings = ["b", "ab", "xyzb", "x"] * 10
    responses = stub([opening(), *map(asking, rankings), asking(), asking(*rankings)])
    assert [len(each.results) for each in responses] == [0, *[1] * 40, 0, 40]
    assert [each.HasField("heading") for each in responses] == [True] + [False] * 42
    assert [each.label for each in responses[0].heading.measures] == ["RR"]
    assert [result.request_id for each in responses for result in each.results] == rankings * 2
    assert [value for each in responses for value in values(each)] == [1, 0.5, 0.25, 0] * 20


def test_one_in_flight_and_a_bad_ranking_does_not_end_the_stream(server):
    with talking(server) as say:
        assert values(say(opening("ab"))) == [0.5]
        good, bad = say(asking("b", "aa")).results
        assert (good.values, good.HasField("error")) == ([1], False)
        assert (bad.request_id, bad.values, bad.error.code) == ("aa", [], "INVALID_ARGUMENT")
        assert "retrieved twice" in bad.error.message
        assert values(say(asking("xyzb"))) == [0.25]


@pytest.mark.parametrize(
    ("requests", "code", "text"),
    [
        ([opening(qrels_name="none")], "NOT_FOUND", "none"),
        ([opening(measures=["Nope"])], "INVALID_ARGUMENT", "Nope"),
        ([opening(), asking("b", measures=["AP"])], "INVALID_ARGUMENT", "only the first message of a stream may set"),
        ([opening(), asking(*"b" * 1001)], "INVALID_ARGUMENT", "at most 1,000 queries"),
    ],
)
def test_what_breaks_the_protocol_ends_the_stream(stub, requests, code, text):
    with refused(code, text):
        stub(requests)


def test_the_client(client):
    traffic = [("q", ["a", "b"]), (7, {"a": 1.5}), ("q", ["a", "a"]), ("new", ["a"]), ("q", 3), ("q", {1: 1, "b": 2})]
    results = list(client.score_live(traffic * 50, JUDGED, ["RR", "NumRet"], in_flight=7))
    assert [each.query for each in results] == [query for query, _ in traffic] * 50
    expected = [{"RR": 0.5, "NumRet": 2}, {"RR": 1, "NumRet": 1}, {}, {}, {}, {"RR": 1, "NumRet": 2}]
    assert [each.values for each in results] == expected * 50
    assert [isinstance(each.error, InputError) for each in results[:6]] == [False, False, True, False, True, False]
    assert "no judgments" in results[3].notices[0]
    assert type(results[0].values["NumRet"]) is int


def test_the_client_reads_rankings_as_the_local_call_does(client):
    def live(ranking, **options):
        (result,) = client.score_live([("q", ranking)], JUDGED, ["RR"], **options)
        return result

    assert live({"a": 0.2, "b": 0.1}, rank_by="distance").values == {"RR": 1}
    # The two tie in float32, so the first stays first.
    assert live({"a": 1.0, "b": 1 + 1e-9}, rank_by="score", precision="float32", ties="file").values == {"RR": 0.5}
    for ranking in ({"a": 0.1, "b": 0.2}, {1: 0.1, "b": 0.2}):
        (notice,) = live(ranking).notices
        assert "as distances do" in notice
    assert "as distances do" in str(live({str(number): number + 0.5 for number in range(20)}).error)


def test_the_client_answers_while_its_source_waits(client):
    traffic = queue.Queue()
    results = client.score_live(iter(traffic.get, None), JUDGED, ["RR"])
    for docs, value in (("b", 1), ("ab", 0.5)):
        traffic.put(("q", list(docs)))
        assert next(results).values == {"RR": value}
    traffic.put(None)
    assert list(results) == []


def test_the_client_reads_only_so_far_ahead(client):
    read = itertools.count()
    results = client.score_live((("q", ["b"]) for _ in read), JUDGED, ["RR"], in_flight=5)
    assert len(list(itertools.islice(results, 20))) == 20
    results.close()
    assert next(read) <= 25


def test_a_fault_of_the_source_comes_after_its_results(client):
    results = client.score_live((("q", {"b": 1 / number}) for number in (1, 0)), JUDGED, ["RR"])
    assert next(results).values == {"RR": 1}
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.server
def test_revoked_tokens_and_changed_qrels_end_a_stream(guarded, task):
    (token,) = task.admin.create_token("score")
    with talking(guarded, token["secret"]) as idle, talking(guarded, token["secret"]) as active:
        idle(opening()), active(opening())
        task.admin.revoke_token(token["id"])
        with refused("UNAUTHENTICATED", "revoked"):
            active(asking("b"))
        with refused("UNAUTHENTICATED", "revoked"):
            idle()
    task.admin.register_qrels(task.name, JUDGED)
    with talking(guarded, guarded.tokens["reader"]) as early, talking(guarded, guarded.tokens["reader"]) as late:
        for say in (early, late):
            assert values(say(opening("b", qrels_name=task.name))) == [1]
        task.admin.delete_qrels(task.name)
        with refused("NOT_FOUND"):
            early(asking("b"))
        task.admin.register_qrels(task.name, {"q": {"a": 1}})
        with refused("FAILED_PRECONDITION", "replaced"):
            late(asking("b"))
    task.admin.delete_qrels(task.name)


@pytest.mark.server
def test_shares_and_limits(tmp_path):
    limits = {"live-streams": 4, "calls": 2, "stream-bytes": 2000, "message-bytes": 9000, "live-judgments": 2}
    options = [each for name, value in limits.items() for each in (f"--max-{name}", value)]
    admin = admin_token(tmp_path)
    with Server(tmp_path, *options) as server, server.client(admin) as client, ExitStack() as stack:
        ants, bees = (client.admin.create_token("submit", team)[0]["secret"] for team in ("ants", "bees"))

        def opened(token, **fields):
            (say := stack.enter_context(talking(server, token)))(opening(**fields))
            return say

        with refused("RESOURCE_EXHAUSTED", "--max-live-judgments"):
            opened(bees, qrels={"queries": [{"query_id": "q", "doc_ids": list("abc")}]})
        first, second = opened(ants), opened(ants)
        with refused("RESOURCE_EXHAUSTED", "its share"):
            opened(ants)
        other = opened(bees)
        with server.client(ants, retries=0) as caller:
            assert caller.score_query("q", ["b"], JUDGED, ["RR"]) == {"RR": 1}
        # The limit is on each request, and not on their sum.
        assert all(values(first(asking(*"b" * 20))) == [1] * 20 for _ in range(20))
        for say, count in ((first, 200), (second, 999)):
            with refused("RESOURCE_EXHAUSTED"):
                say(asking(*"b" * count))
        assert values(other(asking("b"))) == values(opened(ants)(asking("b"))) == [1]


@pytest.mark.server
def test_a_stream_may_idle_but_must_begin_and_must_read(tmp_path):
    options = "--max-idle-seconds", 1, "--min-bytes-per-second", 10**9, "--metrics-port", 0
    with Server(tmp_path, *options) as server, talking(server) as idle, server.stub() as stub:
        idle(opening())
        with talking(server) as silent, refused("RESOURCE_EXHAUSTED", "too slow"):
            silent()
        sent, large = itertools.count(), pb.ScoreLiveRequest(queries=[{"request_id": "x" * 500_000}])
        unread = stub.method(pb.ScoreLiveRequest)(itertools.chain([opening()], (large for _ in sent)))
        eventually(lambda: metric(server, 'evalkit_calls_total{code="RESOURCE_EXHAUSTED",method="ScoreLive"}') == 2)
        # The server stopped reading once gRPC's buffers were full.
        assert next(sent) < 200
        unread.cancel()
        assert values(idle(asking("b"))) == [1]
    assert server.complaints() == []


@pytest.mark.server
def test_a_ranking_that_a_closed_stream_takes_is_reported(client, recwarn):
    traffic = queue.Queue()
    results = client.score_live(iter(traffic.get, None), JUDGED, ["RR"])
    traffic.put(("q", ["b"]))
    assert next(results).values == {"RR": 1}
    eventually(lambda: traffic.not_empty._waiters)
    results.close()
    traffic.put(("late", ["b"]))
    eventually(lambda: len(recwarn))
    assert "query late came after its stream was closed" in str(recwarn.pop(InputWarning).message)


@pytest.mark.server
def test_a_server_that_stops_ends_its_streams_and_the_client_loses_nothing(tmp_path):
    results, enough = [], threading.Event()

    def traffic():
        for number in itertools.count():
            if enough.is_set():
                return
            yield "q", [*"xyz"[: number % 4], "b"]
            time.sleep(0.001)

    with Server(tmp_path, "--drain-seconds", 600) as server, server.client(retries=3) as client:
        reader = threading.Thread(target=results.extend, args=[client.score_live(traffic(), JUDGED, ["RR"])])
        reader.start()
        try:
            with talking(server) as idle:
                idle(opening())
                eventually(lambda: results)
                server.stop()
                with refused("UNAVAILABLE", "stopping"):
                    idle()
            assert (server.process.returncode, server.complaints()) == (0, [])
            with Server(tmp_path, port=server.port):
                before = len(results)
                eventually(lambda: len(results) > before + 300)
                enough.set()
                reader.join()
        finally:
            enough.set()
    assert [each.values["RR"] for each in results] == [1 / (1 + number % 4) for number in range(len(results))]
