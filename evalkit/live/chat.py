"""A language model behind an OpenAI-compatible API: one prompt, one reply."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from evalkit.core.errors import InputError
from evalkit.core.options import hint
from evalkit.live.calls import Failure
from evalkit.live.endpoint import Endpoint
from evalkit.live.secrets import Secrets

USUAL_KEY = "OPENAI_API_KEY"
_PATH = "/chat/completions"
_KEY_HOMES = ("https://api.openai.com", "localhost", "127.0.0.1", "::1")
_OWN_FIELDS = ("model", "messages", "stream")


class ChatReply(NamedTuple):
    """It `is_cut` if the model ran out of tokens. `tokens` are those read and written, where the API says."""

    text: str
    is_cut: bool = False
    tokens: int = 0


class Chat:
    """`fields` are those of each request, but for the prompt."""

    def __init__(
        self, url: str, model: str, options: Mapping[str, Any], timeout: float | None, secrets: Secrets
    ) -> None:
        self._secrets, self.fields = secrets, {"model": model, **request_fields(options.get("params"))}
        self.resources = self._endpoint = endpoint = Endpoint(secrets.expanded(url), options, timeout, secrets)
        path, mark, query = endpoint.target.partition("?")
        self._target = path.rstrip("/").removesuffix(_PATH) + _PATH + mark + query
        has_credential = "authorization" in endpoint.headers
        if variable := options.get("api_key_env"):
            if has_credential:
                raise InputError(f"give a key by {hint('api_key_env')}, a header or the URL, but only by one")
            if not variable.isidentifier() or not (variable.isupper() or variable in os.environ):
                # It is not shown, since it may well be the key.
                raise InputError(f"{hint('api_key_env')} takes the name of an environment variable, not the key")
        elif not has_credential and os.environ.get(USUAL_KEY, "").strip() and _is_usual_home(endpoint.origin):
            variable = USUAL_KEY
        if variable:
            endpoint.authorize(f"Bearer {secrets.variable(variable)}")

    def ask(self, prompt: str) -> ChatReply:
        body = json.dumps(self.fields | {"messages": [{"role": "user", "content": prompt}]}, ensure_ascii=False)
        try:
            response = self._endpoint.send("POST", self._target, body.encode(errors="replace")).value
        except Failure as failure:
            raise self._explained(failure) from None
        try:
            choice = response["choices"][0]
            content = choice["message"].get("content") or choice["message"].get("refusal") or ""
            parts = [content] if isinstance(content, str) else [it["text"] for it in content if it["type"] == "text"]
            tokens = usage.get("total_tokens") if isinstance(usage := response.get("usage"), dict) else 0
            return ChatReply(
                "".join(parts), choice.get("finish_reason") == "length", tokens if type(tokens) is int else 0
            )
        except (LookupError, TypeError, AttributeError):
            # Some gateways report an overloaded model with the status 200.
            is_error = isinstance(response, dict) and "error" in response
            detail = self._secrets.excerpt(json.dumps(response))
            raise Failure("a response with no chat message", detail, may_pass=is_error) from None

    def _explained(self, failure: Failure) -> Failure:
        """A wrong key, address or model would fail every call."""
        if failure.status == 401 and "authorization" not in self._endpoint.headers:
            failure.detail += f"; no key was sent, so name its variable with {hint('api_key_env')}"
        elif failure.status == 404:
            failure.detail += (
                f"; check the model's name, and that the URL is the one before {_PATH}, often ending in /v1"
            )
        failure.detail = failure.detail.removeprefix("; ")
        failure.is_general |= failure.status in (401, 404)
        return failure


def request_fields(params: Any) -> dict[str, Any]:
    """With the temperature 0, unless `params` gives another or takes it out with null."""
    try:
        given = json.loads(params if isinstance(params, str) else json.dumps(dict(params or {})))
        fields = {name: value for name, value in sorted(({"temperature": 0} | given).items()) if value is not None}
        json.dumps(fields, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        example = hint("params", '{"max_tokens": 50}')
        raise InputError(f"further fields of a request are one JSON object, as in {example}") from None
    if taken := [name for name in _OWN_FIELDS if name in fields]:
        raise InputError(f"{hint('params')} cannot set {taken[0]}")
    return fields


def _is_usual_home(origin: str) -> bool:
    """A key that was set for one provider must not reach another, just because its URL was named."""
    homes = (*_KEY_HOMES, "/".join(os.environ.get("OPENAI_BASE_URL", "").split("/")[:3]))
    return origin in homes or urlsplit(origin).hostname in _KEY_HOMES
