"""How the operator wants the server run, and the combinations that are refused as unsafe."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit.core.errors import InputError
from evalkit.core.parallel import cores
from evalkit.remote.addresses import DEFAULT_PORT, is_loopback
from evalkit_server.limits import Limits

# Only Linux spreads connections over the processes that share a port.
SHARES_PORTS = sys.platform == "linux"
# How long a server that stops waits for its last replies to be taken.
FLUSH_SECONDS = 2
_SITE = r"https?://([A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?/?"


@dataclass(frozen=True)
class Config:
    """The options of `evalkit serve`. `qrels` maps names to paths or ir_datasets ids.

    For a command that embeds the server: a `port` of None serves no gRPC, `pages` names the only modules of
    `web/pages` to serve, and `services` answer in place of the usual ones.
    """

    host: str = "127.0.0.1"
    port: int | None = DEFAULT_PORT
    http_port: int | None = None
    http_url: str | None = None
    data: str | None = None
    qrels: dict[str, str] = field(default_factory=dict)
    tls_cert: str | None = None
    tls_key: str | None = None
    proxy_provides: str | None = None
    workers: int = min(cores(), 4) if SHARES_PORTS else 1
    pin: bool = True
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None
    drain_seconds: float = 30
    log_level: str = "info"
    limits: Limits = field(default_factory=Limits)
    pages: Sequence[str] = ()
    services: Sequence[object] = ()

    def __post_init__(self) -> None:
        if not all(0 <= (port or 0) < 1 << 16 for port in (self.port, self.http_port, self.metrics_port)):
            raise InputError("a port is a number from 0 to 65535")
        if self.workers < 1 or (self.workers > 1 and not SHARES_PORTS):
            raise InputError("--workers is at least 1, and more only on Linux")
        if not 0 <= self.drain_seconds < 1e6:
            raise InputError("--drain-seconds is a number from 0")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InputError("--tls-cert and --tls-key go together")
        if not (is_loopback(self.host) or self.is_encrypted):
            raise InputError(
                f"{self.host or 'every address'} is reachable from other machines, so it needs TLS and tokens: give "
                "--tls-cert and --tls-key, or say with --proxy-provides what a proxy in front of the server does"
            )
        if self.http_url is not None and not re.fullmatch(_SITE, self.http_url):
            raise InputError("--http-url is a scheme and a host with no path, such as https://eval.example.org")

    @property
    def is_encrypted(self) -> bool:
        return bool(self.tls_cert) or self.proxy_provides in ("tls", "both")

    @property
    def guest(self) -> str | None:
        """The role of a caller with no token. A proxy brings strangers to a loopback address too."""
        if self.proxy_provides in ("tokens", "both"):
            return "score"
        return "admin" if is_loopback(self.host) and not self.proxy_provides else None

    def read_tls(self) -> tuple[bytes, bytes] | None:
        """The key and the certificate chain."""
        if not (self.tls_key and self.tls_cert):
            return None
        import ssl

        pair = Path(self.tls_key).read_bytes(), Path(self.tls_cert).read_bytes()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
        except ssl.SSLError:
            raise InputError(
                f"{self.tls_cert} and {self.tls_key} must be a PEM certificate and its key, with no passphrase"
            ) from None
        return pair
