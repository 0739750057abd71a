"""Errors as the Connect protocol writes them."""

from starlette.responses import JSONResponse, Response

from evalkit.core.escaping import printable
from evalkit_server.failures import Refusal

STATUSES = {
    "CANCELLED": 499,
    "UNKNOWN": 500,
    "INVALID_ARGUMENT": 400,
    "DEADLINE_EXCEEDED": 504,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "FAILED_PRECONDITION": 400,
    "ABORTED": 409,
    "OUT_OF_RANGE": 400,
    "UNIMPLEMENTED": 501,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DATA_LOSS": 500,
    "UNAUTHENTICATED": 401,
}


def error_json(refusal: Refusal, status: int | None = None) -> Response:
    code = "canceled" if refusal.code == "CANCELLED" else refusal.code.lower()
    headers = {"retry-after": "1"} if refusal.is_busy else {}
    if refusal.code == "UNAUTHENTICATED":
        headers["www-authenticate"] = "Bearer"
    return JSONResponse({"code": code, "message": printable(str(refusal))}, status or STATUSES[refusal.code], headers)
