"""What keeps another site's page from using the server through its visitor's browser.

A visitor's browser can reach a server that other people cannot, so the HTTP port has these guards.

- Without a certificate of its own, the server answers only to `localhost`, to IP addresses and to the host of
  `--http-url`.
- It refuses a POST that a browser marks as another site's, in `Sec-Fetch-Site` or `Origin`, and one with a sign-in
  cookie and neither header. No other site may read a reply or frame a page.
- A page runs only the server's own scripts and styles, and fetches nothing from elsewhere.
- The sign-in cookie is HttpOnly and SameSite=Lax, and Secure under TLS. It holds a secret of its own, not the token. It
  works on every replica and across restarts, and ends at sign-out, when the token is revoked, or after 30 days.
- After 10 failed sign-ins in a minute from one address, a worker answers further ones with 429. A right token still
  signs in, unless 10 of them were guesses at that token from that address.
"""

import ipaddress
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalkit.core.errors import shown
from evalkit.remote.errors import ServerError
from evalkit_server.config import Config

POLICY = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    # With no-referrer, a browser sends "null" as the origin of the server's own forms.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def with_headers(app: ASGIApp) -> ASGIApp:
    """Every response gets those of the headers that it has not set itself."""
    defaults = [(name.encode(), value.encode()) for name, value in _HEADERS.items()]

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def add(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(pair for pair in defaults if pair[0] not in own)]
            await send(message)

        await app(scope, receive, add)

    return guarded


def cookie_name(config: Config) -> str:
    """With the prefix, a browser lets no other host of the same domain set it."""
    return "__Host-evalkit" if config.is_encrypted else "evalkit"


def require_own_site(request: Request, config: Config) -> None:
    headers, public = request.headers, _site(config.http_url or "")
    own = _site(f"http{'s' * config.is_encrypted}://{headers.get('host', '')}")
    if not config.proxy_provides and config.guest and ("x-forwarded-for" in headers or "forwarded" in headers):
        raise _denied("the request came through a proxy; start the server with --proxy-provides")
    # A name can be made to lead here, and its pages then count as this server's. A certificate rules that out.
    if not own or not (config.tls_cert or _is_fixed(own[1]) or (public and own[1] == public[1])):
        remedy = "give that address as --http-url" if config.proxy_provides else "use localhost or its address"
        raise _denied(f"this server does not answer to the name {shown(headers.get('host', ''))}; {remedy}")
    if request.method in ("GET", "HEAD"):
        return
    origin, relation = headers.get("origin"), headers.get("sec-fetch-site")
    if relation is not None:
        is_own = relation == "same-origin"
    elif origin is not None:
        is_own = _site(origin) in (own, public or own)
    else:
        # Every browser sends one of the two with a POST, and a program has no need of a cookie.
        is_own = cookie_name(config) not in request.cookies
    if not is_own:
        raise _denied("the request does not come from one of this server's own pages")


def _site(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    return (parts.scheme, parts.hostname, port) if parts.hostname and "@" not in parts.netloc else None


def _is_fixed(host: str) -> bool:
    """Whether no name server has a say in where it leads."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return True


def _denied(cause: str) -> ServerError:
    return ServerError("PERMISSION_DENIED", cause)
