"""One JSON object a line, on standard error. Callers pass names and codes, never tokens, runs or judgments.

The log has each failed call and each call that changes the store, and with `--log-level debug` every call. A line has
`time`, `level`, `pid`, `event`, `method`, `code`, `ms`, `bytes`, `peer`, `token_id`, `team` and the name of what
changed. It never has a token, a run, a judgment, or an error's text that could quote one. A fault is logged at the
level `error`, with the `cause` that the caller got, its exception's type and its frames.
"""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import grpc

LEVELS = ("debug", "info", "warning", "error")
logger = logging.getLogger("evalkit_server")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            # Another library's arguments and further lines, like an exception's text, could quote a request.
            "event": str(record.msg).partition("\n")[0],
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__name__
            line["frames"] = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        return json.dumps(line)


def caller_left(error: BaseException | None) -> bool:
    """Whether a transfer began and then failed, which is how grpcio tells that a call was cut off.

    The same type with other words is for a transfer that gRPC refused to begin, and that is a fault in the server.
    """
    return isinstance(error, grpc.aio.InternalError) and str(error).startswith('Failed "execute_batch"')


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    # grpcio sends a reply after its handler has returned, and reports a caller who leaves just then as an error.
    handler.addFilter(lambda record: not (record.exc_info and caller_left(record.exc_info[1])))
    logging.captureWarnings(True)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logger.setLevel(level.upper())


def log(event: str, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    logger.log(level, event, exc_info=error, extra={"fields": fields})
