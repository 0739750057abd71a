"""The client of `evalkit serve`."""

import json
import os
import struct
import uuid
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

from evalkit.comparing.options import CompareOptions
from evalkit.core.errors import InputError, LimitError, shown
from evalkit.core.notices import warns
from evalkit.core.options import checked, declared, refuse_unused
from evalkit.inputs.files import InputFile
from evalkit.inputs.options import Reading, RunReading
from evalkit.inputs.run_names import name_on_board
from evalkit.inputs.run_or_qrels import in_order
from evalkit.inputs.source_types import QrelsSource, Runs, RunSource
from evalkit.measures import MeasureNames
from evalkit.remote import scoring
from evalkit.remote.addresses import DEFAULT_PORT
from evalkit.remote.admin import Admin
from evalkit.remote.connection import Connection
from evalkit.remote.errors import RunRefused, ServerError
from evalkit.remote.judging import Judging
from evalkit.remote.listings import Listing, Receipt, Topics, board_record, plain_record, submission_record, team_record
from evalkit.remote.live_scores import LiveScore, score_live
from evalkit.remote.outgoing import Outgoing
from evalkit.remote.teams import view_of
from evalkit.remote.wire.fields import filled
from evalkit.remote.wire.results import labelled, scores_of
from evalkit.remote.wire.settings import options_of
from evalkit.scoring.gate_options import GatedScoreOptions
from evalkit.scoring.requirements import gated, read_requirements, with_required
from evalkit.scoring.scores import Scores
from evalkit.scoring.settings import EvaluatorOptions, IntervalOptions, resolve_settings, score_options
from evalkit.stats.options import SignificanceOptions
from evalkit.v1 import leaderboards_pb2 as boards
from evalkit.v1 import qrels_pb2, scoring_pb2

if TYPE_CHECKING:
    from evalkit.boards.board import Leaderboard
    from evalkit.comparing.comparison import Comparison


class Client:
    """Score, compare and submit on a server, with the results and errors of the local functions. Threads can share it.

    Bad input raises `InputError` and a limit or quota `LimitError`. Anything else raises `ServerError`, a kind of
    `InputError` whose `code` is the gRPC status. `admin` has the organiser's calls, and `judging` those for pools.

    Args:
        address: "HOST:PORT".
        token: by default the environment's EVALKIT_TOKEN. It is never sent unencrypted beyond loopback.
        tls: by default on, except to a loopback address.
        ca_file: the PEM certificate that vouches for the server, if no public authority does. It turns TLS on.
        timeout: seconds for each call, retries included.
        retries: how often to try again, where that is safe, while the server is busy or out of reach.
    """

    def __init__(
        self,
        address: str = f"127.0.0.1:{DEFAULT_PORT}",
        *,
        token: str | None = None,
        tls: bool | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        retries: int = 5,
    ) -> None:
        self._connection = Connection(address, token, tls, ca_file, timeout, retries)
        self.admin, self.judging = Admin(self._connection), Judging(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self._connection.address}>"

    def close(self) -> None:
        """End the connection."""
        self._connection.close()

    @warns
    def score(
        self,
        run: RunSource,
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        *,
        form: str | None = None,
        **options: Unpack[GatedScoreOptions],
    ) -> Scores:
        """`evalkit.score` on the server, with all its options.

        Args:
            qrels: the name of open qrels on the server, or any qrels that `evalkit.score` takes, which are sent along.
                An existing path wins over a name, and a name over an ir_datasets id.
            form: how the run travels: "packed", "plain", or as a "file" for the server to read. By default, the faster
                of the first two.
        """
        requirements = read_requirements(options.pop("require", None))
        given, notices, measures = score_options(options), list[str](), with_required(measures, requirements)
        if not scoring.is_name(qrels):
            run, qrels, notices = in_order(run, qrels, **options)
        extras = {name: given.pop(name, None) for name in declared(IntervalOptions)}
        scores = scoring.score(self._connection, run, scoring.Question(qrels, measures, given), form, extras)
        scores.notices[:0] = notices
        return gated(scores, requirements)

    @warns
    def score_queries(
        self,
        run: RunSource,
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        **options: Unpack[EvaluatorOptions],
    ) -> Scores:
        """Score just the judged queries that a small run holds, like `Evaluator.score_queries`."""
        question = scoring.Question(qrels, measures, checked(EvaluatorOptions, options))
        return scores_of([scoring.score_queries(self._connection, run, question)], question.options)

    def score_query(
        self,
        query: str | int,
        ranking: Any,
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        **options: Unpack[EvaluatorOptions],
    ) -> dict[str, float]:
        """One query's `{label: value}`, from `{document: score}` or a list of documents, best first."""
        question = scoring.Question(qrels, measures, checked(EvaluatorOptions, options))
        reply = scoring.score_queries(self._connection, {query: ranking}, question)
        if not (data := reply.packed_per_query.values):
            name = qrels if isinstance(qrels, str | os.PathLike) else "qrels"
            raise InputError(f"query {shown(str(query))} is not among the judged queries of {name}")
        return labelled(reply.measures)(struct.unpack(f"<{len(data) // 8}d", data))

    def score_live(
        self,
        rankings: Iterable[tuple[str | int, Any]],
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        *,
        in_flight: int = 256,
        **options: Unpack[EvaluatorOptions],
    ) -> Generator[LiveScore, None, None]:
        """Score live traffic on one stream, which is many times as fast as calling `score_query` for each query.

        It gives a `LiveScore` for each ranking, in order, as soon as the server has answered. A bad ranking gets one
        with an `error`, and the stream goes on. If the server is busy or restarts, the rankings that have no result
        are sent again. With the default `retries` that goes on for about 50 seconds, and then it raises `ServerError`.
        The client's `timeout`, if it has one, is for the whole stream.

        To lose no ranking, end a stream by ending its source. If you close it or it fails, the rankings that it has
        read get no result. Nor does the next one, if it was waiting on the source, so give each stream its own queue.

        Args:
            rankings: pairs of a query and its `{document: score}` or its list of documents, best first. A query may
                come again. They are read on another thread, so the source may wait for traffic, as a queue does.
            qrels: as in `score`.
            in_flight: how many rankings may be read ahead of the results that you have taken.

        For example, to send one ranking and wait for its result:

            traffic = queue.Queue()
            results = client.score_live(iter(traffic.get, None), "dev", ["nDCG@10"])
            traffic.put(("q1", ["d7", "d2"]))
            print(next(results).values)
            traffic.put(None)  # Ends the stream.
        """
        if isinstance(in_flight, bool) or not isinstance(in_flight, int) or in_flight < 1:
            raise InputError("in_flight is a whole number from 1")
        pairs = rankings.items() if isinstance(rankings, Mapping) else rankings
        question = scoring.Question(qrels, measures, checked(EvaluatorOptions, options))
        return score_live(self._connection, pairs, question, in_flight)

    @warns
    def compare(
        self,
        runs: Runs,
        qrels: QrelsSource,
        measures: MeasureNames | None = None,
        *,
        form: str | None = None,
        **options: Unpack[CompareOptions],
    ) -> "Comparison":
        """`evalkit.compare` of runs on the server, with all its options. `qrels` and `form` are as in `score`.

        The queries' texts come from your side, so give `topics` if the qrels are a name on the server.
        """
        return scoring.compare(self._connection, runs, qrels, measures, form, checked(CompareOptions, options))

    def measures(self) -> Listing:
        """The measures that the server knows."""
        listed = self._connection.listed(scoring_pb2.ListMeasuresRequest(), "measures")
        return Listing("measures", map(plain_record, listed))

    def qrels(self) -> Listing:
        """The open qrels on the server."""
        return Listing("qrels", map(plain_record, self._connection.listed(qrels_pb2.ListQrelsRequest(), "qrels")))

    def boards(self) -> Listing:
        """The server's boards and their states."""
        listed = self._connection.listed(boards.ListLeaderboardsRequest(), "leaderboards")
        return Listing("boards", map(board_record, listed))

    def rules(self, board: str) -> dict[str, Any]:
        """A board's state, `description`, `topics`, `max_depth` and `measures`, and what else may be seen.

        That is the split of the queries, and as `team` the caller's own deadline and what is left of its quotas.
        """
        reply = self._connection.call(boards.GetLeaderboardRequest(name=board))
        rules = reply.rules
        split = {name: getattr(rules, name).query_ids[:] for name in ("public_queries", "private_queries")}
        fixed = {"title": rules.title, "max_depth": rules.max_depth, "measures": rules.measures[:]}
        visible = split if rules.HasField("private_queries") else {}
        own = {"team": team_record(reply.team)} if reply.HasField("team") else {}
        texts = {"description": reply.description, "topics": rules.topics[:]}
        return {**board_record(reply.leaderboard), **fixed, **texts, **visible, **own}

    def topics(self, board: str) -> Topics:
        """The `ids` that a run must cover, and their `texts` by id if the organiser gave any."""
        texts = {each.id: each.text for each in self._connection.call(boards.GetTopicsRequest(name=board)).topics}
        return Topics(texts, texts)

    def submit(
        self,
        run: RunSource,
        board: str,
        *,
        name: str | None = None,
        check: bool = False,
        request_id: str | None = None,
        team: str | None = None,
        form: str | None = None,
        **options: Unpack[RunReading],
    ) -> Receipt:
        """Submit a run. Once this returns, the server has it for good.

        If the run is at fault, the `InputError` has a `check` that lists every problem with its line.

        Args:
            name: shown to everyone. By default the file's.
            check: only check the run against the topics and the depth, which uses no quota.
            request_id: a repeat with the same one makes no second entry. Retries within this call share one anyway.
            team: for an admin, the team to submit for.
        """
        reading = Reading(**checked(RunReading, options)).checked()
        if check:
            refuse_unused({"request_id": request_id}, ["request_id"], "is for a submission, and a check makes none")
        first = boards.SubmitStreamRequest(leaderboard=board, validate_only=check, team=team)
        first.name, first.request_id = name or name_on_board(run), request_id or str(uuid.uuid4())
        rules = self._connection.call(boards.GetLeaderboardRequest(name=board)).rules
        # A pipe can be read a second time only through the same InputFile.
        source = InputFile(run) if isinstance(run, str | os.PathLike) else run
        try:
            with Outgoing(source, reading, form) as outgoing:
                reply = self._connection.call(first, lambda: outgoing.requests(first), safe=True)
        except InputError as error:
            if isinstance(error, ServerError | LimitError) or isinstance(source, Iterator):
                raise
            raise _with_problems(error, source, reading, rules) from None
        return Receipt(reply, rules.measures)

    def submissions(self, board: str) -> Listing:
        """The team's submissions, or for an admin everyone's."""
        labels = self.rules(board)["measures"]
        listed = self._connection.listed(boards.ListSubmissionsRequest(leaderboard=board), "submissions")
        return Listing("submissions", [submission_record(each, labels) for each in listed])

    def withdraw(self, board: str, submission: int) -> None:
        """Take a submission off the board. It still counts against the quota."""
        self._connection.call(filled(boards.WithdrawRequest(leaderboard=board), {"submission_id": submission}))

    def choose_final(self, board: str, submissions: Iterable[int], *, team: str | None = None) -> None:
        """Set the team's final runs, in place of its latest."""
        ids = list(submissions)
        if not all(0 < each < 2**63 for each in ids):
            raise InputError("a submission's id is a whole number from 1")
        self._connection.call(boards.ChooseFinalRunsRequest(leaderboard=board, submission_ids=ids, team=team))

    def leaderboard(
        self,
        board: str,
        *,
        view: str | None = None,
        best_per_team: bool = False,
        **options: Unpack[SignificanceOptions],
    ) -> "Leaderboard":
        """A board as the caller may see it; `.save(folder)` writes its page.

        Args:
            view: "public" or "final". By default public until the reveal, before which only an admin gets the final.
            best_per_team: only each team's best run, ranked among those.
            **options: for the final view, since the public one has no tests.
        """
        from evalkit.boards.board import Leaderboard

        request = boards.ExportLeaderboardRequest(name=board, view=view_of(view), best_per_team=best_per_team)
        filled(request.testing, given := checked(SignificanceOptions, options))
        if given and (view == "public" or (view is None and self.rules(board)["state"] != "revealed")):
            refuse_unused(given, given, "is for the final view; the public one has no tests")
        return Leaderboard.from_dict(json.loads(b"".join(reply.json for reply in self._connection.call(request))))


def _with_problems(error: InputError, source: Any, reading: Reading, rules: boards.Rules) -> InputError:
    """The run is read again here, since a bad line keeps it from being sent at all."""
    from evalkit.checking.problems import Check, Problems
    from evalkit.checking.submission import MOST_LISTED, find_problems

    problems, run = Problems(MOST_LISTED), None
    with suppress(InputError):
        duplicates = resolve_settings(**options_of(rules.settings)).duplicates
        run = find_problems(source, reading, rules.topics[:], rules.max_depth, duplicates, problems)
    if not problems.total("error"):
        return error
    refusal, size = RunRefused(str(error)), (0, 0) if run is None else (len(run.queries), len(run))
    refusal.check = Check(
        problems, False, *size, [], {} if run is None else {"run": run.origin}, has_limit_option=False
    )
    return refusal
