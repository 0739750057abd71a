"""The errors of calls to a server."""

from typing import TYPE_CHECKING

from evalkit.core.errors import InputError, LimitError

if TYPE_CHECKING:
    from evalkit.checking.problems import Check

# gRPC's own trailer for "busy: try again in this many milliseconds".
RETRY_AFTER = "grpc-retry-pushback-ms"
# A trailer that tells the server's own failures from those of the connection, which have the same statuses.
ANSWERED = "evalkit-answered"
# With the value "flags", messages name options as the command line does.
HINTS_HEADER = "evalkit-hints"


class RunRefused(InputError):
    """A run that a board does not take. `check` lists every problem with its line, as `evalkit.check` does."""

    check: "Check"


class ServerError(InputError):
    """A call that the server refused or could not answer. `code` is the gRPC status, such as "NOT_FOUND"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def error_of(code: str, message: str) -> InputError:
    """What a caller gets for a status of the server's own."""
    kind = {"INVALID_ARGUMENT": InputError, "RESOURCE_EXHAUSTED": LimitError}.get(code)
    return kind(message) if kind else ServerError(code, message)
