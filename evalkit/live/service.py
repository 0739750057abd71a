"""A search service as a system to run: each query fills a request."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalkit.core.errors import InputError
from evalkit.core.options import hint, refuse_unused
from evalkit.inputs.files import as_input_file
from evalkit.inputs.whole_text import read_text
from evalkit.live.endpoint import Endpoint
from evalkit.live.secrets import Secrets
from evalkit.live.templates import body_template, url_template


class Service:
    """`used` are the columns that it needs, and `identity` is what decides its answers."""

    def __init__(
        self, url: str, columns: Collection[str], options: Mapping[str, Any], timeout: float | None, secrets: Secrets
    ) -> None:
        refuse_unused(options, ["batch_size"], "is for a function; a service gets one query in each request")
        address, self._target = url_template(url, columns, secrets)
        self.resources = self._endpoint = endpoint = Endpoint(
            address + self._target.outline(), options, timeout, secrets
        )
        self._body, text = None, ""
        if "body" in options:
            text, name = _body_text(options["body"])
            is_form = "x-www-form-urlencoded" in endpoint.headers.get("content-type", "")
            self._body = body_template(text, name, columns, secrets, is_form=is_form)
        self._method = options.get("http_method", "post" if self._body else "get").upper()
        self.used = [*self._target.used, *(self._body.used if self._body else ())]
        self.identity = [endpoint.identity, self._method, self._target.identity, self._body and self._body.identity]
        if any(f"{{{column}}}" in value for column in columns for value in endpoint.headers.values()):
            raise InputError("a query's columns can fill the URL and the body, but not a header")
        if not self.used or ("{{query}}" in url + text and "query" not in self.used):
            raise InputError(f"the request has no place for the query; put {{query}} in the URL or in {hint('body')}")

    def check(self, query: Mapping[str, Any]) -> None:
        self._request(query)

    def ask(self, queries: Sequence[Mapping[str, Any]]) -> tuple[list[Any], float]:
        """A response to each query, and the seconds that they took."""
        (query,) = queries
        reply = self._endpoint.send(self._method, *self._request(query))
        return [reply.value], reply.seconds

    def _request(self, query: Mapping[str, Any]) -> tuple[str, bytes | None]:
        return self._target.filled(query), self._body.filled(query).encode(errors="replace") if self._body else None


def _body_text(body: Any) -> tuple[str, str]:
    """With its name for messages."""
    if not isinstance(body, str | os.PathLike):
        try:
            return json.dumps(body, ensure_ascii=False), "the body"
        except (TypeError, ValueError) as error:
            raise InputError(f"the body is not JSON: {error}") from None
    if isinstance(body, str) and "{" in body and not os.path.exists(body):
        return body, "the body"
    return read_text(file := as_input_file(body)), file.name
