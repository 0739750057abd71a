"""The services. One that is listed here is served over gRPC and JSON, and pages can call it."""

import re
from collections.abc import Sequence

from evalkit.v1 import judging_pb2, leaderboards_pb2, qrels_pb2, scoring_pb2, tokens_pb2
from evalkit_server.calls import Method
from evalkit_server.limits import Limits
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.services.judging import JudgingService
from evalkit_server.services.leaderboards import LeaderboardService
from evalkit_server.services.qrels import QrelsService
from evalkit_server.services.scoring import ScoringService
from evalkit_server.services.tokens import TokenService
from evalkit_server.store.database import Database
from evalkit_server.store.tokens import TokenStore
from evalkit_server.tasks import Tasks

SERVICES = [
    service
    for module in (scoring_pb2, qrels_pb2, leaderboards_pb2, tokens_pb2, judging_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
# As metrics and the log name them. The last three are the pages' own.
METHODS = [*(method.name for service in SERVICES for method in service.methods), "Form", "SignIn", "SignOut"]


def methods_of(database: Database, open_qrels: OpenQrels, limits: Limits, own: Sequence[object] = ()) -> list[Method]:
    """Each of `own` answers in place of the service whose class it has or extends."""
    usual = (
        ScoringService(open_qrels, limits),
        QrelsService(open_qrels),
        LeaderboardService(Tasks(database, open_qrels, limits)),
        TokenService(TokenStore(database)),
        JudgingService(database),
    )
    answers = [next((other for other in own if isinstance(other, type(each))), each) for each in usual]
    return [
        Method(method, getattr(answering, re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()))
        for service, answering in zip(SERVICES, answers, strict=True)
        for method in service.methods
    ]
