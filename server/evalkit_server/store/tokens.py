"""Access tokens. Only their SHA-256 is kept; with 256 random bits, a slow hash would add nothing."""

import hashlib
import secrets
import time
from typing import NamedTuple

import sqlalchemy as sa

from evalkit.core.errors import InputError, require_choice, shown
from evalkit.remote.errors import ServerError
from evalkit_server.names import checked_name
from evalkit_server.store.database import Database
from evalkit_server.store.schema import sign_ins, tokens

# Each role may do all that the ones before it may.
ROLES = ("score", "submit", "admin")
SIGN_IN_SECONDS = 30 * 24 * 3600
_MOST_SIGN_INS = 100
# An assessor may do nothing else, and of the others only an admin may judge. The token's team is their name.
JUDGE = "judge"


class Token(NamedTuple):
    id: str
    role: str
    team: str
    created: float = 0
    revoked: bool = False


_TOKENS = sa.select(*(tokens.c[name] for name in Token._fields))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, role: str, team: str = "") -> tuple[Token, str]:
        """The token and its secret, which cannot be had again."""
        require_choice("role", role, (*ROLES, JUDGE))
        if role == JUDGE and not team:
            raise InputError("a token that judges needs its assessor's name, as its team")
        if role == "submit" and not team:
            raise InputError("a token that submits needs a team")
        token = Token(secrets.token_hex(6), role, team and checked_name("team", team), time.time())
        secret = f"ek_{token.id}_{secrets.token_hex(32)}"
        with self._database.writing() as connection:
            # Teams that differ only in letter case would share an exported file on macOS and Windows.
            alike = tokens.c.team != team, sa.func.lower(tokens.c.team) == team.lower()
            if other := connection.scalar(sa.select(tokens.c.team).where(*alike).limit(1)):
                raise ServerError("ALREADY_EXISTS", f"there is a team {other}; spell it that way or name another")
            connection.execute(tokens.insert().values(**token._asdict(), digest=digest_of(secret)))
        return token, secret

    def find(self, digest: str) -> Token | None:
        with self._database.reading() as connection:
            row = connection.execute(_TOKENS.where(tokens.c.digest == digest, ~tokens.c.revoked)).first()
        return Token(*row) if row else None

    def sign_in(self, token: Token, replacing: str = "") -> str:
        """A secret that stands for the token in one browser, in place of the one with the digest `replacing`."""
        secret, now, own = secrets.token_urlsafe(32), time.time(), sign_ins.c.token == token.id
        kept = sa.select(sign_ins.c.digest).where(own).order_by(sign_ins.c.created.desc()).limit(_MOST_SIGN_INS - 1)
        with self._database.writing() as connection:
            self.sign_out(replacing)
            connection.execute(sign_ins.delete().where(own, sign_ins.c.digest.not_in(kept)))
            connection.execute(sign_ins.insert().values(digest=digest_of(secret), token=token.id, created=now))
        return secret

    def find_signed_in(self, digest: str) -> Token | None:
        holds = sign_ins.c.digest == digest, sign_ins.c.created > time.time() - SIGN_IN_SECONDS, ~tokens.c.revoked
        with self._database.reading() as connection:
            row = connection.execute(_TOKENS.join_from(tokens, sign_ins).where(*holds)).first()
        return Token(*row) if row else None

    def sign_out(self, digest: str) -> None:
        with self._database.writing() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.digest == digest))

    def any_made(self) -> bool:
        """Revoked tokens count: revoking the last one must not open the server to all."""
        return bool(self.page("", 1))

    def page(self, after: str = "", size: int | None = None) -> list[Token]:
        with self._database.reading() as connection:
            rows = connection.execute(_TOKENS.where(tokens.c.id > after).order_by(tokens.c.id).limit(size))
            return [Token(*row) for row in rows]

    def revoke(self, id: str) -> None:
        if id.startswith("ek_"):
            raise InputError("name a token by its id, the part between the underscores")
        with self._database.writing() as connection:
            revoke = tokens.update().where(tokens.c.id == checked_name("token", id)).values(revoked=True)
            if not connection.execute(revoke).rowcount:
                raise ServerError("NOT_FOUND", f"no token has the id {shown(id)}")
