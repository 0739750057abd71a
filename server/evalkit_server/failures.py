"""What a caller is told about an error, in any protocol."""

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
