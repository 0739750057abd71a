"""Who is calling, and what their role allows."""

from evalkit.core.errors import InputError
from evalkit.remote.errors import ServerError
from evalkit_server.caches import FRESH_SECONDS, Cache
from evalkit_server.names import checked_name
from evalkit_server.store.tokens import JUDGE, ROLES, Token, TokenStore, digest_of

_MOST_CACHED = 10_000


class Access:
    """`guest` is the role of a caller with no token: "score" behind a proxy that checks callers, "admin" on a
    loopback server until its first token is made, and otherwise None."""

    def __init__(self, tokens: TokenStore, guest: str | None) -> None:
        self._tokens, self._guest = tokens, guest
        self._known = Cache[Token](_MOST_CACHED, FRESH_SECONDS)

    def recall(self, header: str) -> Token | None:
        """The caller with this authorization header, if that is known without asking the store."""
        return self._known.peek(header and digest_of(header))

    def identify(self, header: str) -> Token:
        return self._known.get(header and digest_of(header), lambda: self._look_up(header))

    def _look_up(self, header: str) -> Token:
        scheme, _, secret = header.partition(" ")
        # A proxy's own credentials may pass through it.
        if not header or (self._guest == "score" and not secret.startswith("ek_")):
            if self._guest is None or (self._guest == "admin" and self._tokens.any_made()):
                raise ServerError("UNAUTHENTICATED", "this server needs a token: authorization: Bearer TOKEN")
            return Token("", self._guest, "")
        if scheme.lower() == "bearer" and (token := self._tokens.find(digest_of(secret.strip()))):
            return token
        raise ServerError("UNAUTHENTICATED", "the token is unknown or revoked")


def has_role(caller: Token, role: str) -> bool:
    if JUDGE in (caller.role, role):
        return caller.role in (role, "admin")
    return ROLES.index(caller.role) >= ROLES.index(role)


def require_role(caller: Token, role: str) -> None:
    if not has_role(caller, role):
        raise ServerError("PERMISSION_DENIED", f"this needs the role {role}, and the caller has the role {caller.role}")


def acting_team(caller: Token, named: str) -> str:
    """The caller's team. Only an admin may name another."""
    if named and named != caller.team:
        require_role(caller, "admin")
        return checked_name("team", named)
    if not caller.team:
        raise InputError("name the team to act for (--team)")
    return caller.team


def visible_team(caller: Token) -> str | None:
    """The one team whose submissions the caller may touch, or None for all."""
    return None if caller.role == "admin" else caller.team
