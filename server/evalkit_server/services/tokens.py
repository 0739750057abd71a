"""TokenService."""

import asyncio

from evalkit.core.errors import InputError
from evalkit.remote.wire.fields import enum_word, timestamp
from evalkit.v1 import tokens_pb2 as pb
from evalkit_server.caches import FRESH_SECONDS
from evalkit_server.calls import Call, rpc
from evalkit_server.pages import page_of
from evalkit_server.store.tokens import Token, TokenStore


class TokenService:
    def __init__(self, tokens: TokenStore) -> None:
        self._tokens = tokens

    @rpc("admin", changes=True)
    async def create_token(self, request: pb.CreateTokenRequest, call: Call) -> pb.CreateTokenResponse:
        role = enum_word(pb.Role, request.role)
        if not call.caller.id and role != "admin":
            raise InputError("make an admin token first: from the first token on, every call needs one")
        token, secret = await call.run(lambda: self._tokens.create(role, request.team))
        call.subject["token"] = token.id
        if not call.caller.id:
            await asyncio.sleep(FRESH_SECONDS)
        return pb.CreateTokenResponse(token=_message(token), secret=secret)

    @rpc("admin")
    async def list_tokens(self, request: pb.ListTokensRequest, call: Call) -> pb.ListTokensResponse:
        tokens, after = await call.run(lambda: page_of(request, self._tokens.page, lambda token: token.id))
        return pb.ListTokensResponse(tokens=map(_message, tokens), next_page_token=after)

    @rpc("admin", changes=True)
    async def revoke_token(self, request: pb.RevokeTokenRequest, call: Call) -> pb.RevokeTokenResponse:
        await call.run(lambda: self._tokens.revoke(request.id))
        call.subject["token"] = request.id
        await asyncio.sleep(FRESH_SECONDS)
        return pb.RevokeTokenResponse()


def _message(token: Token) -> pb.Token:
    role, created = pb.Role.Value(f"ROLE_{token.role.upper()}"), timestamp(token.created)
    return pb.Token(id=token.id, role=role, team=token.team, create_time=created, revoked=token.revoked)
