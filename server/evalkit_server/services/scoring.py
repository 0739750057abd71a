"""ScoringService."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TypeVar

from evalkit.comparing.compare import compare_under
from evalkit.comparing.gate import Gate
from evalkit.comparing.options import CompareOptions
from evalkit.core.errors import InputError, shown
from evalkit.core.options import checked
from evalkit.measures.catalogue import Catalogue
from evalkit.remote.wire.fields import given
from evalkit.remote.wire.results import fill_comparison, fill_scores, fill_values, pages_of
from evalkit.remote.wire.strata import strata_options
from evalkit.scoring.detailed_scores import detail
from evalkit.scoring.score import score
from evalkit.scoring.scores import Scores
from evalkit.stats import resampling
from evalkit.v1 import scoring_pb2 as pb
from evalkit_server.calls import Call, rpc
from evalkit_server.evaluators import Evaluators, Prepared
from evalkit_server.limits import Limits
from evalkit_server.live_streams import Responder
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.pages import page_of
from evalkit_server.services.single_queries import SingleQueries
from evalkit_server.uploads import Upload, later_requests

R = TypeVar("R")

# A larger request always goes to a thread.
_QUICK_BYTES = 2 << 20
_MANY_DRAWS = 10**8
# The memory of a comparison's row, counted in per-query values.
_ROW_VALUES = 250


class ScoringService:
    def __init__(self, qrels: OpenQrels, limits: Limits) -> None:
        self._evaluators = Evaluators(qrels, limits)
        self._single = SingleQueries(self._evaluators)

    @rpc("score")
    async def score(self, request: pb.ScoreRequest, call: Call) -> pb.ScoreResponse:
        return await self._in_one(request, call, pb.ScoreResponse(), request.per_query)

    @rpc("score")
    async def score_stream(self, request: pb.ScoreStreamRequest, call: Call) -> pb.ScoreStreamResponse:
        return await self._in_one(request, call, pb.ScoreStreamResponse(), request.per_query)

    @rpc("score")
    async def score_queries(self, request: pb.ScoreQueriesRequest, call: Call) -> pb.ScoreQueriesResponse:
        reply = await self._single.reply(request, call)
        return reply or await self._in_one(request, call, pb.ScoreQueriesResponse(), True)

    @rpc("score", live=True)
    async def score_live(self, first: pb.ScoreLiveRequest, call: Call) -> Responder:
        return await self._single.responder(first, call)

    @rpc("score")
    async def score_per_query(self, request: pb.ScorePerQueryRequest, call: Call) -> Iterator[Any]:
        def replies(prepared: Prepared, scores: Scores) -> Iterator[pb.ScorePerQueryResponse]:
            for page in pages_of(scores, request.packed_per_query):
                reply = pb.ScorePerQueryResponse()
                if not page.start:
                    fill_scores(reply.scores, prepared.heading, scores)
                fill_values(reply.scores, scores, request.packed_per_query, page)
                yield reply

        return await self._score(request, call, replies)

    @rpc("score")
    async def compare(self, request: pb.CompareRequest, call: Call) -> pb.CompareResponse:
        return await self._compare(request, call, pb.CompareResponse())

    @rpc("score")
    async def compare_stream(self, request: pb.CompareStreamRequest, call: Call) -> pb.CompareStreamResponse:
        return await self._compare(request, call, pb.CompareStreamResponse())

    @rpc("score")
    async def list_measures(self, request: pb.ListMeasuresRequest, call: Call) -> pb.ListMeasuresResponse:
        def after(name: str, size: int) -> list[pb.MeasureInfo]:
            entries = sorted(Catalogue().entries, key=lambda entry: entry["name"])
            fields = pb.MeasureInfo.DESCRIPTOR.fields_by_name
            return [pb.MeasureInfo(**{key: each[key] for key in fields}) for each in entries if each["name"] > name]

        measures, token = await call.run(lambda: page_of(request, after, lambda measure: measure.name))
        return pb.ListMeasuresResponse(measures=measures, next_page_token=token)

    async def _in_one(self, request: Any, call: Call, reply: R, per_query: bool) -> R:
        def fill(prepared: Prepared, scores: Scores) -> R:
            message: pb.Scores = reply.scores  # type: ignore[attr-defined]
            fill_scores(message, prepared.heading, scores)
            if per_query or request.packed_per_query:
                fill_values(message, scores, request.packed_per_query)
            return reply

        return await self._score(request, call, fill)

    async def _score(self, request: Any, call: Call, finish: Callable[[Prepared, Scores], R]) -> R:
        _heed_reading(request, [request.run])
        # Bad names and options are refused before the rest of a stream is read.
        prepared = self._evaluators.recall(request) or await call.run(lambda: self._evaluators.get(request))
        is_partial = isinstance(request, pb.ScoreQueriesRequest)
        is_detailed = not is_partial and (request.ci or request.HasField("strata"))
        with ExitStack() as cleanup:
            upload = Upload(request.run, call, cleanup)
            if call.is_stream:
                async for later in later_requests(call, "run"):
                    upload.add(later.run)

            def job() -> R:
                if is_detailed:
                    return finish(prepared, self._detailed(request, call, prepared, upload))
                scoring = prepared.evaluator.score_queries if is_partial else prepared.evaluator.score
                return finish(prepared, scoring(upload.open(bool(request.settings.rank_by))))

            if call.received > _QUICK_BYTES or upload.form == "file" or is_detailed:
                return await call.run(job)
            return await prepared.run(call, (request.DESCRIPTOR, call.received.bit_length()), job)

    def _detailed(self, request: Any, call: Call, prepared: Prepared, upload: Upload) -> Scores:
        extras = strata_options(request.strata, request.measures, call.limits.max_decompressed_bytes) | {
            "ci": request.ci
        }
        if request.HasField("confidence_level"):
            extras["confidence_level"] = request.confidence_level
        if "human_qrels" not in extras:
            return detail(prepared.evaluator.score(upload.open(bool(request.settings.rank_by))), **extras)
        qrels, measures, options = self._evaluators.arguments(request)
        return score(upload.open(bool(request.settings.rank_by)), qrels, measures, **extras, **options)

    async def _compare(self, request: Any, call: Call, reply: R) -> R:
        limits, options = call.limits, given(request.options) | call.limits.capped(given(request.testing))
        limits.require("max_measures", len(request.options.margins) + len(request.options.require))
        if margins := options.pop("margins", None):
            options["fail_if_worse"] = [*margins, *([options["fail_if_worse"]] if "fail_if_worse" in options else [])]
        options = checked(CompareOptions, options)
        gate = await call.run(lambda: Gate(options, request.measures[:] or None))
        request.measures[:] = gate.measures or []
        _heed_reading(request, request.runs)
        prepared = await call.run(lambda: self._evaluators.get(request, comparing=True))
        uploads: dict[str, Upload] = {}

        def receive(parts: Any) -> None:
            for part in parts:
                if (name := part.label or part.name or f"run{len(uploads) + 1}") not in uploads:
                    limits.require("max_runs", len(uploads) + 1)
                    limits.require("max_values", (len(uploads) + 1) * prepared.values)
                    uploads[name] = Upload(part, call, cleanup)
                elif call.is_stream:
                    uploads[name].add(part)
                else:
                    raise InputError(f"two runs are named {shown(name)}")
                if call.is_stream and not (part.label or part.name):
                    raise InputError("every part of a stream needs its run's name")

        def job() -> R:
            strata = strata_options(request.strata, request.measures, limits.max_decompressed_bytes)
            _require_few_rows(len(uploads), prepared, options, strata, limits)
            runs = {name: upload.open(bool(request.settings.rank_by)) for name, upload in uploads.items()}
            try:
                comparison = compare_under(gate, runs, prepared.evaluator, None, None, options | strata)
            except InputError as error:
                # `compare` rewords a run's own error, which loses its kind and names a file twice.
                for name, upload in uploads.items():
                    if upload.failure:
                        raise upload.failure from None
                    if upload.name != "run" and str(error).startswith(f"{name}: "):
                        raise InputError(str(error).removeprefix(f"{name}: ")) from None
                raise
            fill_comparison(reply.comparison, comparison)  # type: ignore[attr-defined]
            return reply

        with ExitStack() as cleanup:
            receive(request.runs)
            async for later in later_requests(call, "runs"):
                receive(later.runs)
            draws = options.get("n_resamples", resampling.DEFAULT_RESAMPLES) * prepared.values * len(uploads)
            is_drawn = options.get("test", "t") != "t" or options.get("correction") == "maxt"
            is_long = draws > _MANY_DRAWS and (is_drawn or any(each.percentile for each in prepared.evaluator.measures))
            return await call.run(job, large=is_long)


def _heed_reading(request: Any, runs: Iterable[Any]) -> None:
    """The evaluator gets a run that has been read already, so it is told apart that the ranking was chosen."""
    if any(run.HasField("file") and run.file.reading.rank_by for run in runs):
        request.settings.rank_by = request.settings.rank_by or "score"


def _require_few_rows(
    runs: int, prepared: Prepared, options: dict[str, Any], strata: dict[str, Any], limits: Limits
) -> None:
    """A small request could ask for a result with a row for every pair, measure and group or query."""
    from evalkit.inputs.groups_and_weights import read_groups

    pairs = runs * (runs - 1) // 2 if options.get("all_pairs") else runs
    queries = len(prepared.evaluator.qrels.queries)
    listed = min(2 * max(options.get("top", 5), 0), queries) if options.get("per_query") else 0
    groups = len(read_groups(strata["groups"])) if "groups" in strata else 0
    limits.require("max_values", _ROW_VALUES * pairs * len(prepared.evaluator.measures) * (1 + listed + groups))
