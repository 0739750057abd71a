"""One try at a JSON service over HTTP, within a time and a size. Whatever goes wrong is a `Failure` with no secret.

A try is repeated after a partial response, a lost connection, a timeout or one of the statuses {_PASSING}. Redirects
are followed only within the same scheme, host and port. `SSL_CERT_FILE` names the certificates to trust, and
`HTTPS_PROXY` a proxy.
"""

import json
import logging
import re
import threading
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, unquote_plus

import httpx

from evalkit import __version__
from evalkit.core.errors import InputError, shown
from evalkit.core.options import defaults, hint
from evalkit.live.calls import Failure, require_positive
from evalkit.live.options import HttpOptions
from evalkit.live.secrets import Secrets, names_credential

_PASSING = (408, 429, 500, 502, 503, 504)
_MOST_REDIRECTS = 5
_USUAL_HEADERS = {"accept": "application/json", "accept-encoding": "gzip", "user-agent": f"evalkit/{__version__}"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Reply(NamedTuple):
    """`seconds` run from the request's start to the response's last byte."""

    value: Any
    seconds: float


class Endpoint:
    """The service at `url`, for any number of threads. Requests, and so credentials, go to no other host or port.

    Attributes:
        origin: the scheme, host and port of `url`.
        target: the path and query of `url`.
        identity: what decides the answers, of the address and headers. A renewed credential does not change it.
    """

    def __init__(self, url: str, options: Mapping[str, Any], timeout: float | None, secrets: Secrets) -> None:
        """`options` holds those of `HttpOptions`."""
        self._secrets, self._timeout, self._has_answered = secrets, timeout, False
        self._most_mb = options.get("max_response_mb", defaults(HttpOptions)["max_response_mb"])
        require_positive("max_response_mb", self._most_mb)
        address = _address(url)
        self._origin = address.copy_with(userinfo=b"", raw_path=b"/", fragment=None)
        self.origin, self.target = str(self._origin).rstrip("/"), address.raw_path.decode()
        given = _headers(options.get("headers", ()), secrets)
        open_headers = sorted((name, value) for name, value in given.items() if not names_credential(name))
        self.identity = [str(self._origin), address.username, open_headers]
        if address.userinfo:
            if "authorization" in given:
                raise InputError("give a user and password in the URL or an Authorization header, not both")
            given["authorization"] = "Basic " + b64encode(f"{address.username}:{address.password}".encode()).decode()
        _learn_secrets(secrets, given, self.target)
        self.headers = _USUAL_HEADERS | given
        # A client to each thread: a shared pool looks at all its connections for each request, which adds to latency.
        self._clients: dict[int, httpx.Client] = {}
        try:
            self._trust = httpx.create_ssl_context()
            self._client()
        except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
            cause = secrets.excerpt(str(error))
            raise InputError(f"the environment's proxy or SSL_CERT_FILE cannot be used: {cause}") from None

    def __enter__(self) -> Self:
        logging.getLogger("httpx").addFilter(self._hide_in_log)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("httpx").removeFilter(self._hide_in_log)
        for client in list(self._clients.values()):
            client.close()

    def authorize(self, credential: str) -> None:
        if not (credential.isascii() and credential.isprintable()):
            raise InputError("the key must be one line, in ASCII")
        _learn_secrets(self._secrets, {"authorization": credential}, "")
        self.headers["authorization"] = credential

    def send(self, method: str, target: str, body: bytes | None = None) -> Reply:
        """`target` is a path and query, escaped already."""
        try:
            response, content, seconds = self._followed(method, self._origin.copy_with(raw_path=target.encode()), body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(error) from None
        if not response.is_success:
            may_pass = response.status_code in _PASSING
            detail = self._secrets.excerpt(content.decode(errors="replace"))
            wait = _seconds_to_wait(response.headers) if may_pass else 0
            failure = Failure(f"HTTP {response.status_code}", detail, may_pass=may_pass, wait=wait)
            failure.status = response.status_code
            raise failure
        try:
            is_utf = (response.charset_encoding or "utf").startswith("utf")
            return Reply(json.loads(content if is_utf else content.decode(response.encoding or "")), seconds)
        except (ValueError, RecursionError):
            detail = self._secrets.excerpt(content.decode(errors="replace")) or "it is empty"
            raise Failure("a response that is not JSON", detail) from None

    def _client(self) -> httpx.Client:
        if (thread := threading.get_ident()) not in self._clients:
            self._clients[thread] = httpx.Client(verify=self._trust)
        return self._clients[thread]

    def _failure(self, error: Exception) -> Failure:
        detail = self._secrets.excerpt(str(error) or type(error).__name__)
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            detail += "; SSL_CERT_FILE names the certificates to trust" * ("CERTIFICATE_VERIFY_FAILED" in detail)
            # An address that has never taken a connection is more likely wrong than busy.
            return Failure("no connection", detail, may_pass=True, is_general=not self._has_answered)
        if isinstance(error, httpx.TimeoutException):
            return Failure(f"no answer within {self._timeout:g} s", may_pass=True)
        return Failure("a broken exchange", detail, may_pass=isinstance(error, httpx.TransportError))

    def _followed(self, method: str, url: httpx.URL, body: bytes | None) -> tuple[httpx.Response, bytes, float]:
        headers = self.headers if body is None else {"content-type": "application/json"} | self.headers
        extensions = {"timeout": httpx.Timeout(self._timeout).as_dict()}
        # Made without the client, a request carries no cookies, by which one query could change the next one's answer.
        request = httpx.Request(method, url, headers=headers, content=body, extensions=extensions)
        client, start = self._client(), time.perf_counter()
        for _ in range(_MOST_REDIRECTS + 1):
            with closing(client.send(request, stream=True)) as response:
                self._has_answered = True
                raw = self._read(response, start)
            if response.next_request is None:
                seconds = time.perf_counter() - start
                return response, self._decompressed(raw, response.headers.get("content-encoding", "")), seconds
            url = response.next_request.url
            is_home = (url.scheme, url.netloc) == (self._origin.scheme, self._origin.netloc)
            if not is_home or (body is not None and response.status_code not in (307, 308)):
                place = self._secrets.excerpt(f"{url.scheme}://{url.netloc.decode()}{url.path}")
                why = "would lose the body" if is_home else "leaves the service"
                raise Failure(
                    f"HTTP {response.status_code}", f"the redirect to {place} {why}; use that URL if it is right"
                )
            request = httpx.Request(method, url, headers=headers, content=body, extensions=extensions)
        raise Failure(f"more than {_MOST_REDIRECTS} redirects")

    def _read(self, response: httpx.Response, start: float) -> bytes:
        """httpx's own timeout is for each read, and its decompression has no bound."""
        raw = bytearray()
        for chunk in response.iter_raw():
            raw += chunk
            self._require_fit(len(raw))
            if self._timeout and time.perf_counter() - start > self._timeout:
                raise httpx.ReadTimeout("")
        return bytes(raw)

    def _decompressed(self, raw: bytes, encoding: str) -> bytes:
        if encoding.lower() in ("", "identity") or not raw:
            return raw
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # With gzip's header or zlib's.
        with suppress(zlib.error):
            content = unpacker.decompress(raw, int(self._most_mb * 1e6) + 1)
            self._require_fit(len(content))
            if unpacker.eof:
                return content
        raise Failure("a response that cannot be decompressed", self._secrets.excerpt(f"its encoding is {encoding}"))

    def _require_fit(self, size: int) -> None:
        if size > self._most_mb * 1e6:
            raise Failure(
                f"a response of over {self._most_mb:g} MB", f"ask for less, or raise {hint('max_response_mb')}"
            )

    def _hide_in_log(self, record: logging.LogRecord) -> bool:
        """httpx logs each URL."""
        record.msg, record.args = self._secrets.hidden(record.getMessage()), ()
        return True


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host.encode("idna") and (address.port or 0) < 1 << 16:
            return address
    # It is not shown, since there is no telling where its password is.
    raise InputError("the URL must be like http://host:port/path, with any / ? or # in a password percent-encoded")


def _headers(given: str | Sequence[str] | Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    lines = [f"{name}:{value}" for name, value in given.items()] if isinstance(given, Mapping) else given
    headers: dict[str, str] = {}
    for line in [lines] if isinstance(lines, str) else lines:
        name, colon, value = (part.strip() for part in str(line).partition(":"))
        if not colon or not _HEADER_NAME.fullmatch(name):
            raise InputError(f"a header is a name, a colon and a value, as in {hint('headers', 'X-Api-Key: ${KEY}')}")
        if re.search(r"\$[A-Z_]{2}[A-Z0-9_]*$", value):
            raise InputError(f"the header {shown(name)} names a variable without braces; write it as ${{NAME}}")
        if not (value := secrets.expanded(value)) or not (value.isascii() and value.isprintable()):
            raise InputError(f"the header {shown(name)} needs a value of one line, in ASCII")
        if name.lower() in (*headers, "content-length", "transfer-encoding"):
            raise InputError(f"the header {shown(name)} is set already")
        headers[name.lower()] = value
    return headers


def _learn_secrets(secrets: Secrets, headers: Mapping[str, str], target: str) -> None:
    """A credential may go by any name, so messages hide the value of every header, and of every long parameter."""
    for name, value in headers.items():
        if name not in (*_USUAL_HEADERS, "content-type"):
            secrets.add(value, is_credential=names_credential(name))
    for cookie in headers.get("cookie", "").split(";"):
        secrets.add(cookie.partition("=")[2])
    with suppress(ValueError):
        # Both Basic and Elasticsearch's ApiKey are `user:password` in base 64. A user with no password is a token.
        pair = b64decode(headers.get("authorization", "").rpartition(" ")[2], validate=True).decode()
        secrets.add(pair.partition(":")[2] or pair.rstrip(":"), is_credential=True)
    for name, _, value in (pair.partition("=") for pair in target.partition("?")[2].split("&")):
        if (is_credential := names_credential(unquote(name))) or re.fullmatch(r"[\w%+/=-]{12,}", value):
            for form in (value, unquote(value), unquote_plus(value)):
                secrets.add(form, is_credential=is_credential)


def _seconds_to_wait(headers: httpx.Headers) -> float:
    """Retry-After is seconds or a date, which is by the service's own clock."""
    text = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text)
    until, now = parsedate_tz(text), parsedate_tz(headers.get("date", ""))
    with suppress(ValueError, OverflowError):
        return max(mktime_tz(until) - (mktime_tz(now) if now else time.time()), 0) if until else 0
    return 0
