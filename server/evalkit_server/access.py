"""Who is calling, and what their role allows."""

import asyncio

from evalkit.core.errors import InputError
from evalkit.remote.errors import ServerError
from evalkit_server.caches import FRESH_SECONDS, Cache
from evalkit_server.names import checked_team
from evalkit_server.store.tokens import JUDGE, ROLES, Token, TokenStore, digest_of

_MOST_CACHED = 10_000
# Who calls with no token where one is needed. Only a method marked `rpc("anyone")` hears from them.
ANONYMOUS = Token("", "anyone", "")
_RANKS = {role: rank for rank, role in enumerate((ANONYMOUS.role, *ROLES))}


class Access:
    """`guest` is the role of a caller with no token: "score" behind a proxy that checks callers, "admin" on a
    loopback server until its first token is made, and otherwise None."""

    def __init__(self, tokens: TokenStore, guest: str | None) -> None:
        self.tokens, self._guest = tokens, guest
        self._known = Cache[Token](_MOST_CACHED, FRESH_SECONDS)

    async def identify(self, header: str, sign_in: str = "") -> Token:
        """The caller with this authorization header, or else with the secret of this sign-in."""
        key = header and digest_of(header), sign_in and digest_of(sign_in)
        # The loop's own threads, which no scoring job can fill.
        return self._known.peek(key) or await asyncio.to_thread(
            self._known.get, key, lambda: self._look_up(header, key[1])
        )

    def _look_up(self, header: str, sign_in: str) -> Token:
        scheme, _, secret = header.partition(" ")
        # A proxy's own credentials may pass through it.
        if not header or (self._guest == "score" and not secret.startswith("ek_")):
            if sign_in and (token := self.tokens.find_signed_in(sign_in)):
                return token
            if self._guest is None or (self._guest == "admin" and self.tokens.any_made()):
                return ANONYMOUS
            return Token("", self._guest, "")
        return self.token_of(secret if scheme.lower() == "bearer" else "")

    def token_of(self, secret: str) -> Token:
        if token := self.tokens.find(digest_of(secret.strip())):
            return token
        raise ServerError("UNAUTHENTICATED", "the token is unknown or revoked")


def has_role(caller: Token, role: str) -> bool:
    if JUDGE in (caller.role, role):
        return caller.role == "admin" or role in (caller.role, ANONYMOUS.role)
    return _RANKS[caller.role] >= _RANKS[role]


def require_role(caller: Token, role: str) -> None:
    if has_role(caller, role):
        return
    if caller == ANONYMOUS:
        raise ServerError("UNAUTHENTICATED", "this server needs a token: authorization: Bearer TOKEN")
    raise ServerError("PERMISSION_DENIED", f"this needs the role {role}, and the caller has the role {caller.role}")


def acting_team(caller: Token, named: str) -> str:
    """The caller's team. Only an admin may name another."""
    if named and named != caller.team:
        require_role(caller, "admin")
        return checked_team(named)
    if not caller.team:
        raise InputError("name the team to act for (--team)")
    return caller.team


def visible_team(caller: Token) -> str | None:
    """The one team whose submissions the caller may touch, or None for all."""
    return None if caller.role == "admin" else caller.team
