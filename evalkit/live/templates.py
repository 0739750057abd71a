"""A URL and a body with places for a query's columns. A value is escaped for its place, and never looked at again.

| In the URL or the body | Stands for |
|---|---|
| `{query}`, `{query_id}`, `{shop}` | The query's text, its id, or another of its columns. |
| `"vector": "{vector}"` | The cell in its own type, such as a list from JSON Lines or Parquet. |
| `"size": {k}` | The cell read as JSON, such as `5` or `[0.1, 0.7]` from CSV. |
| `${NAME}` | A variable of the environment, in capitals. It also works in a header. |
| `{word:literal}` | The text `{word}`. Other braces, as in Solr's `{!edismax}` or `{{name}}`, need no escape. |

The body is JSON, or a form if a `Content-Type` header says so.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias
from urllib.parse import quote

from evalkit.core.errors import InputError, samples, shown
from evalkit.inputs.json_text import parse_json
from evalkit.live.secrets import VARIABLE, Secrets, names_credential

Escape: TypeAlias = Callable[[Any], str]

_PLACE = re.compile(rf"{VARIABLE}|\{{\{{[^{{}}]*\}}\}}|\{{(?P<column>[^\W\d][\w .-]*)(?P<literal>:literal)?\}}")
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")')
_JSON_MEMBER = re.compile(r'"([^"\\]*)"\s*:\s*"([^"\\{}]+)"')
_URL = re.compile(r"([^/]*//)?([^/?]*@)?([^/?]*)([^?]*)(.*)", re.DOTALL)
_URL_MARKS = "!$&'()*+,/:;=?@[]%"


class Template:
    """Text, and the columns that fill it. `identity` leaves out credentials, which may be renewed."""

    def __init__(self, columns: Collection[str], secrets: Secrets) -> None:
        self._columns, self._secrets = columns, secrets
        self._parts: list[str | tuple[str, Escape]] = []
        self.identity: list[str] = []

    @property
    def used(self) -> list[str]:
        return [part[0] for part in self._parts if isinstance(part, tuple)]

    def filled(self, query: Mapping[str, Any]) -> str:
        return "".join([part if isinstance(part, str) else _cell(query, *part) for part in self._parts])

    def outline(self) -> str:
        """With 0 in each place."""
        return "".join(part if isinstance(part, str) else "0" for part in self._parts)

    def add(self, text: str, escape: Escape, fixed: Escape = str, *, is_credential: bool = False) -> None:
        """`escape` is for the values, and `fixed` for the text around them."""
        first, end = len(self.identity), 0
        for place in _PLACE.finditer(text):
            self._add_text(fixed(text[end : place.start()]))
            end, variable, column = place.end(), place["variable"], place["column"]
            if variable:
                self._parts.append(value := escape(self._secrets.variable(variable)))
                self.identity.append(variable if names_credential(variable) else value)
            elif place["literal"]:
                self._add_text(fixed(f"{{{column}}}"))
            elif column in self._columns:
                self.add_column(column, escape)
                is_credential = False
            elif column and column.isidentifier():
                fix = f"there are {samples(self._columns, 20)}; {{{column}:literal}} sends the braces as they are"
                raise InputError(f"the request has {{{column}}}, and the queries have no such column; {fix}")
            else:
                self._add_text(fixed(place[0]))
        self._add_text(fixed(text[end:]))
        if is_credential:
            del self.identity[first:]

    def add_column(self, column: str, escape: Escape) -> None:
        self._parts.append((column, escape))
        self.identity.append(f"{{{column}}}")

    def add_parameters(self, text: str) -> None:
        for pair in re.split("(?=&)", text):
            self.add(pair, _in_url, _around_url, is_credential=names_credential(pair.partition("=")[0]))

    def _add_text(self, text: str) -> None:
        self._parts.append(text)
        self.identity.append(text)


def url_template(url: str, columns: Collection[str], secrets: Secrets) -> tuple[str, Template]:
    """The service's address, and the path and query after it. A variable at the start may hold any part of a URL."""
    url = re.sub(f"^{VARIABLE}", lambda found: secrets.variable(found["variable"]), url.strip())
    scheme, user, host, path, parameters = (part or "" for part in _URL.findall(url)[0])
    if "@" in path + parameters and not re.fullmatch(rf"(\[.*\]|[^:]*)(:(\d+|{VARIABLE}))?", host):
        raise InputError("the URL must have any / or ? in its password percent-encoded")
    address, target = Template(columns, secrets), Template(columns, secrets)
    address.add(scheme + user, _in_url, _around_url)
    address.add(host, str)
    if address.used:
        raise InputError("a query's columns can fill a URL's path and parameters, but not its host or user")
    target.add(path or "/", _in_path, _around_url)
    target.add_parameters(parameters)
    return address.outline(), target


def body_template(text: str, name: str, columns: Collection[str], secrets: Secrets, *, is_form: bool) -> Template:
    """A string that is only a place takes the cell's own type. Outside quotes, a cell of text is read as JSON."""
    body = Template(columns, secrets)
    if is_form:
        body.add_parameters(text.strip())
        return body
    for key, value in _JSON_MEMBER.findall(text):
        if names_credential(key):
            secrets.add(value)
    for number, piece in enumerate(_JSON_STRING.split(text)):
        if number % 2 and piece[1] + piece[-2] == "{}" and piece[2:-2] in columns:
            body.add_column(piece[2:-2], _as_json)
        else:
            body.add(piece, _in_string if number % 2 else _outside_quotes)
    try:
        parse_json(body.outline(), name)
    except InputError as error:
        # The text near the fault may be a part of a credential, which only a valid body would show to be one.
        raise InputError(str(error).partition(", near ")[0]) from None
    return body


def _cell(query: Mapping[str, Any], column: str, escape: Escape) -> str:
    if query[column] is None:
        raise InputError(f"query {shown(query['query_id'])} has no {shown(column)}")
    try:
        return escape(query[column])
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"query {shown(query['query_id'])}: its {shown(column)} cannot be sent: {error}") from None


def _as_json(value: Any) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and dates."""
    return (
        value.tolist() if hasattr(value, "tolist") else value.isoformat() if hasattr(value, "isoformat") else str(value)
    )


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.loads(text) if (text := _as_json(value)).startswith('"') else text


def _in_string(value: Any) -> str:
    return json.dumps(_as_text(value))[1:-1]


def _outside_quotes(value: Any) -> str:
    try:
        return _as_json(json.loads(value) if isinstance(value, str) else value)
    except json.JSONDecodeError:
        raise InputError("outside quotes the body takes a number, a list or other JSON; put text in quotes") from None


def _in_url(value: Any) -> str:
    return quote(_as_text(value), safe="")


def _in_path(value: Any) -> str:
    """Dots alone would be steps along the path."""
    text = _in_url(value)
    return text if text.strip(".") else text.replace(".", "%2E")


def _around_url(text: str) -> str:
    return quote(re.sub("%(?![0-9a-fA-F]{2})", "%25", text), safe=_URL_MARKS, errors="surrogateescape")
