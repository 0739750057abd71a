"""Records in TREC's SGML or XML. They leave tags open and ampersands bare, so no XML parser would take them."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5

from evalkit.core.errors import InputError

_NAME = r"[A-Za-z][\w.:-]*"
_OPENING = re.compile(rf"<({_NAME})(\s[^<>]*)?>|<!--.*?(?:-->|\Z)", re.DOTALL)
_CLOSING = re.compile(rf"</({_NAME})\s*>")
_ATTRIBUTE = re.compile(rf"""\s({_NAME})\s*=\s*("[^"]*"|'[^']*'|[^\s/]+)""")
_MARKUP = re.compile(
    r"<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<(?P<code>script|style)\b.*?(?:</(?P=code)\s*>|\Z)"
    # What stands between the signs of `x<y and so on until y>z` has no attribute, and too many words for a tag.
    r"|<(?:[!?][a-z][^<>]*|/?[a-z][^\s<>]*+(?:[^<>=]*=[^<>]*|(?:\s++[^\s<>]++){0,2}\s*))>"
    r"|&(?P<entity>#\d{1,7}|#x[\da-f]{1,6}|[a-z][a-z\d]+);",
    re.DOTALL | re.IGNORECASE,
)


def records(text: str, tag: str, name: str, line: int = 1) -> Iterator[tuple[int, dict[str, str], str]]:
    """The line, attributes and content of each element called `tag`, in a text that starts at `line`."""
    opened, place = None, 0
    for found in re.finditer(rf"<(/?){tag}(\s[^<>]*)?>", text, re.IGNORECASE):
        # A web page may have an element of the same name in other letters.
        if opened and found[0].lstrip("</")[: len(tag)] != opened[0][1 : len(tag) + 1]:
            continue
        if opened and not found[1]:
            break
        start = opened or found
        line, place = line + text.count("\n", place, start.start()), start.start()
        if found[1] and not opened:
            raise InputError(f"{name}, line {line}: </{tag}> closes nothing")
        opened = None if found[1] or found[0].endswith("/>") else found
        if not opened:
            attributes = {key.lower(): plain(value.strip("\"'")) for key, value in _ATTRIBUTE.findall(start[2] or "")}
            yield line, attributes, text[start.end() : found.start()]
    if opened:
        raise InputError(f"{name}, line {line}: <{tag}> is never closed")


def elements(content: str, only: frozenset[str] | None = None) -> Iterator[tuple[str, str]]:
    """Each outermost element's name in lower case, and its markup. One that is never closed ends at the next tag.

    An element that is not among `only` counts as never closed, so that those within it are found.
    """
    ends: dict[str, list[int]] = {}
    for closing in reversed(list(_CLOSING.finditer(content))):
        ends.setdefault(closing[1].lower(), []).append(closing.start())
    found = _OPENING.search(content)
    while found:
        name, start = (found[1] or "").lower(), found.end()
        own = ends.get(name, []) if only is None or name in only else []
        while own and own[-1] < start:
            own.pop()
        is_closed = bool(own) and not found[0].endswith("/>")
        found = _OPENING.search(content, own[-1] if is_closed else start)
        if name:
            yield name, content[start : own[-1] if is_closed else found.start() if found else None]


def plain(markup: str) -> str:
    """Without tags, comments, scripts and styles. An entity that HTML lacks, such as `&hyph;`, becomes a space."""
    return (_MARKUP.sub(_replacement, markup) if "<" in markup or "&" in markup else markup).strip()


def _replacement(found: re.Match[str]) -> str:
    if not (entity := found["entity"]):
        return found["data"] or " "
    return unescape(found[0]) if entity.startswith("#") else html5.get(f"{entity};", " ")
