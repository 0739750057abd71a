"""What a caller is told about an error, in any protocol.

A failure has one of gRPC's statuses, which JSON writes in lower case, and a message with its cause.

| Status | HTTP | Meaning |
|---|---|---|
| `INVALID_ARGUMENT` | 400 | The input cannot give a meaningful result, or has a field that this server does not know. |
| `NOT_FOUND`, `ALREADY_EXISTS` | 404, 409 | A name or a request id is unknown, or is taken. |
| `FAILED_PRECONDITION` | 400 | The board's state forbids it, or the line between open and hidden qrels does. |
| `UNAUTHENTICATED` | 401 | The call has no valid token. |
| `PERMISSION_DENIED` | 403 | The token's role is too low, or the request came from another site's page. |
| `RESOURCE_EXHAUSTED` | 429 | A limit or a quota is reached, or the server's disk is full. |
| `ABORTED` | 409 | A board changed between two pages of a list. |
| `UNAVAILABLE` | 503 | The server is stopping, or cannot use its database. |

A server that is only busy sets the trailer `grpc-retry-pushback-ms`, or the header `Retry-After`. A call that comes
just as it begins to stop may get `CANCELLED`, which `Client` treats as `UNAVAILABLE`. The services' failures have the
trailer `evalkit-answered`, which a failure of the connection lacks. A message names an option by its field, or by its
flag if the call has the header `evalkit-hints: flags`.
"""

from typing import NamedTuple

from evalkit.core.errors import InputError, LimitError
from evalkit.core.scratch import ScratchError
from evalkit.remote.errors import ServerError


class Outage(ServerError):
    """Trouble that the operator must see to. Its message quotes no request, so it is logged."""


class Refusal(ServerError):
    """How a call ended, once it is counted and logged. `is_busy` says that it may well succeed a moment later."""

    def __init__(self, code: str, message: str, is_busy: bool = False) -> None:
        super().__init__(code, message)
        self.is_busy = is_busy


class Failure(NamedTuple):
    """`code` is a canonical status. `is_ours` says that the fault is the server's, and `message` safe to log."""

    code: str
    message: str
    is_ours: bool = False


def failure_of(error: Exception) -> Failure:
    if isinstance(error, ServerError):
        return Failure(error.code, str(error), isinstance(error, Outage))
    if isinstance(error, InputError):
        return Failure("RESOURCE_EXHAUSTED" if isinstance(error, LimitError) else "INVALID_ARGUMENT", str(error))
    if isinstance(error, ScratchError):
        cause = f"the server cannot write the upload to its temporary folder: {error.strerror}"
        return Failure("RESOURCE_EXHAUSTED", f"{cause}; tell its operator", True)
    if isinstance(error, MemoryError):
        return Failure("RESOURCE_EXHAUSTED", "the server has too little memory for this call", True)
    return Failure("INTERNAL", "a fault in the server; its log says where", True)
