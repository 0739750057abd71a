"""Access tokens. Only their SHA-256 is kept; with 256 random bits, a slow hash would add nothing."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from evalkit.core.errors import InputError, require_choice, shown
from evalkit.remote.errors import ServerError
from evalkit_server.names import checked_name, checked_team, team_key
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


class Issued(NamedTuple):
    """`secret` is empty if it cannot be had again."""

    token: Token
    secret: str
    is_new: bool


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
            raise InputError("a token that judges needs its assessor's name, as its team (--team)")
        if role == "submit" and not team:
            raise InputError("a token that submits needs a team")
        team = team and (checked_name("assessor", team) if role == JUDGE else checked_team(team))
        with self._database.writing() as connection:
            names = set(connection.scalars(sa.select(tokens.c.team).distinct()))
            # People would take them for one team.
            if team not in names and (alike := [name for name in names if team_key(name) == team_key(team)]):
                raise ServerError("ALREADY_EXISTS", f"there is a team {alike[0]}; spell it that way or name another")
            return _insert(connection, role, team, secrets.token_hex(32))

    def issue(self, teams: Sequence[str], key: str, *, replace: bool) -> list[Issued]:
        """A token to submit for each team: one that `key` made earlier, or else any it has, or else a new one.

        With `replace`, a team that has none by `key` loses its others. Names must be spelled as the store has them.
        """
        live = _TOKENS.add_columns(tokens.c.digest).where(tokens.c.role == "submit", ~tokens.c.revoked)
        held: dict[str, list[Issued]] = {team: [] for team in teams}
        with self._database.writing() as connection:
            for *fields, digest in connection.execute(live.order_by(tokens.c.created)).all():
                secret = _secret((token := Token(*fields)).id, key)
                held.get(token.team, []).append(Issued(token, secret if digest_of(secret) == digest else "", False))
            for team, own in held.items():
                if not any(each.secret for each in own) and (replace or not own):
                    for each in own:
                        self.revoke(each.token.id)
                    own.append(Issued(*_insert(connection, "submit", team, key), True))
        return [max(own, key=lambda each: bool(each.secret)) for own in held.values()]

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


def _secret(id: str, key: str) -> str:
    return f"ek_{id}_{hmac.digest(id.encode(), key.encode(), 'sha256').hex()}"


def _insert(connection: sa.Connection, role: str, team: str, key: str) -> tuple[Token, str]:
    token = Token(secrets.token_hex(6), role, team, time.time())
    secret = _secret(token.id, key)
    connection.execute(tokens.insert().values(**token._asdict(), digest=digest_of(secret)))
    return token, secret
