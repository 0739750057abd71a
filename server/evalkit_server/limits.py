"""What one call may ask of the server. Each field is an option of `evalkit serve`."""

from dataclasses import dataclass, field, fields
from typing import Any

from evalkit.core.errors import InputError, LimitError

MIB = 1 << 20


def _limit(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Limits:
    """Counts of calls and caches are per worker process."""

    max_message_bytes: int = _limit(64 * MIB, "bytes in one message")
    max_stream_bytes: int = _limit(4096 * MIB, "bytes in all the messages of one call")
    max_decompressed_bytes: int = _limit(4096 * MIB, "bytes in one file, decompressed")
    max_measures: int = _limit(256, "measures in one call")
    max_values: int = _limit(50_000_000, "per-query values in one call: queries x measures x runs")
    max_runs: int = _limit(100, "runs in one comparison")
    max_resamples: int = _limit(1_000_000, "resamples in one test or interval")
    max_calls: int = _limit(256, "calls being answered at once")
    max_streams: int = _limit(64, "streams being received at once")
    max_live_streams: int = _limit(256, "streams of live traffic open at once")
    max_live_judgments: int = _limit(100_000, "judgments sent with a live stream, which keeps them; name larger qrels")
    max_evaluators: int = _limit(32, "cached evaluators; the least recently used makes way")
    max_idle_seconds: float = _limit(30.0, "seconds that a call may wait for its caller, beyond the least rate")
    min_bytes_per_second: int = _limit(16_384, "bytes a second, the least rate at which a caller sends or reads")
    max_call_seconds: float = _limit(3600.0, "seconds for one call")

    def __post_init__(self) -> None:
        for limit in fields(self):
            if not getattr(self, limit.name) > 0:
                raise InputError(f"{option_of(limit.name)} must be above 0")
        if self.max_message_bytes >= 1 << 31:
            raise InputError("--max-message-bytes must be below 2 GiB, the most that protobuf can hold")

    def require(self, name: str, amount: float) -> None:
        if amount > getattr(self, name):
            raise LimitError(self.describe(name))

    def capped(self, testing: dict[str, Any]) -> dict[str, Any]:
        """The options of a test, held to `max_resamples`."""
        self.require("max_resamples", testing.get("n_resamples", 0))
        asked = testing.get("max_resamples", self.max_resamples)
        return testing | {"max_resamples": max(min(asked, self.max_resamples), 1)}

    def describe(self, name: str) -> str:
        return f"past {self.stated(name)}"

    def stated(self, name: str) -> str:
        meaning = next(limit.metadata["meaning"] for limit in fields(self) if limit.name == name)
        return f"the server's limit of {getattr(self, name):,} {meaning} ({option_of(name)})"


def option_of(name: str) -> str:
    return "--" + name.replace("_", "-")
