"""Score an uploaded run against open qrels, or against qrels that come with it."""

from typing import Any

from starlette.responses import Response

from evalkit.core.errors import InputError
from evalkit.remote.wire.results import scores_of
from evalkit.v1 import qrels_pb2
from evalkit.v1 import scoring_pb2 as pb
from evalkit_server.web.board_pages import FORM_SCRIPTS, data_link, listed
from evalkit_server.web.forms import QRELS_READING, RUN_READING, SETTINGS, Form, handled
from evalkit_server.web.visit import Visit, get, post

_MOST_ROWS = 500


@get("/score")
async def score_page(visit: Visit, **context: Any) -> Response:
    shown: dict[str, Any] = {
        "open_qrels": await listed(visit, qrels_pb2.ListQrelsRequest(), "qrels"),
        "reading": RUN_READING | QRELS_READING,
        "qrels_reading": QRELS_READING,
        "settings": SETTINGS,
        "scores": None,
    }
    return visit.render("score.html", title="Score a run", scripts=FORM_SCRIPTS, **shown | context)


@post("/score")
async def score(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        file, name, qrels = form.required("run"), form.text("qrels_name"), await form.qrels()
        if not name and qrels is None:
            raise InputError("choose the qrels too")
        request = pb.ScoreStreamRequest(measures=form.measures(), settings=form.settings(), ci=True, per_query=True)
        request.packed_per_query = True
        request.run.file.reading.CopyFrom(form.reading(RUN_READING))
        request.MergeFrom(pb.ScoreStreamRequest(qrels=qrels) if qrels else pb.ScoreStreamRequest(qrels_name=name))
        message = (await visit.call(request, file)).scores
        scores = scores_of([message], {})
        by_query = scores.to_table(per_query=True)
        shown = {"run_name": file.filename, "qrels_name": qrels.name if qrels else name, "intervals": message.ci}
        table = {
            "columns": by_query.columns,
            "rows": by_query.rows[: min(len(scores.queries), _MOST_ROWS)],
            "sheet": data_link(by_query.render("csv")),
        }
        return await score_page(visit, form=form.typed, scores=scores, **shown, **table)

    return await handled(visit, "score", act, score_page)


@post("/open-qrels")
async def add_qrels(visit: Visit) -> Response:
    async def act(form: Form) -> Response:
        form.required("qrels")
        added = await visit.call(qrels_pb2.RegisterQrelsRequest(name=form.text("name"), qrels=await form.qrels()))
        return visit.done("/score", f"Everyone with a token can now score against {added.qrels.name}.")

    return await handled(visit, "admin", act, score_page, "qrels-outcome")
