"""Values from the environment, and keeping them and other credentials out of messages and files.

Messages and files hide the values of headers and variables, a URL's password, and parameters with names such as
`api_key`, also where an error repeats them.
"""

import html
import json
import os
import re
from urllib.parse import quote, quote_plus

from evalkit.core.errors import InputError
from evalkit.inputs.column_names import key

VARIABLE = r"\$\{(?P<variable>[A-Z_][A-Z0-9_]*)\}"
_CREDENTIAL = re.compile(
    r"^(key|auth|sig|pass|jwt)$|(api|access|secret|private|subscription|auth|app|functions)key$"
    r"|(token|secret|password|passwd|authorization|cookie|signature|credentials?)$"
)
_URL_PASSWORD = re.compile(r"(?<=://)([^/\s:@]*:)[^/\s]+(?=@)")
# A message may quote only a part of a secret, so any stretch of this many of its characters is hidden.
_STRETCH = 8
# A shorter password, such as `admin`, may well be a word of a document.
_NO_WORD = 12
_EXCERPT = 300


def names_credential(name: str) -> bool:
    """Of a header, a parameter, a key or a variable."""
    return bool(_CREDENTIAL.search(key(name)) or name.endswith("_KEY"))


class Secrets:
    """Starts with the environment's credentials, which a user's function may quote in an error."""

    def __init__(self) -> None:
        self._forms: set[str] = set()
        self._credentials: set[str] = set()
        for name, value in os.environ.items():
            if names_credential(name) and len(value) >= _STRETCH:
                self.add(value)

    def add(self, value: str, *, is_credential: bool = False) -> None:
        """Also as a service may echo it: without its scheme, as in `Bearer ...`, or escaped."""
        value = value.encode(errors="replace").decode()
        for part in (value, *value.split()[1:]) if len(value.strip()) >= (1 if is_credential else 4) else ():
            escaped = json.dumps(part)[1:-1]
            forms = {part, escaped, escaped.replace("/", r"\/"), quote(part, ""), quote_plus(part), html.escape(part)}
            # However its marks are escaped, what stands between them stays, and is hidden unless it is a plain word.
            self._forms |= forms | {it for it in re.findall("[A-Za-z0-9]{3,}", part) if not re.fullmatch(".[a-z]*", it)}
            if is_credential and len(part) >= _NO_WORD:
                self._credentials |= forms

    def variable(self, name: str) -> str:
        if not (value := os.environ.get(name, "").strip()):
            raise InputError(f"the environment variable {name} is not set, or is empty")
        self.add(value, is_credential=names_credential(name))
        return value

    def expanded(self, text: str) -> str:
        """With the value of each `${NAME}`."""
        return re.sub(VARIABLE, lambda found: self.variable(found["variable"]), text)

    def are_in(self, text: str) -> bool:
        """Whether data, which must not be altered, holds a credential of the request."""
        return any(credential in text for credential in self._credentials)

    def hidden(self, text: str) -> str:
        text = _URL_PASSWORD.sub(r"\1***", text).replace("\0", " ")
        letters = list(text)
        for form in self._forms:
            stretches = {form[start : start + _STRETCH] for start in range(len(form) - _STRETCH + 1)}
            patterns = [re.escape(each) for each in stretches if each in text]
            for pattern in patterns if stretches else [rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"]:
                for found in re.finditer(f"(?=({pattern}))", text):
                    letters[found.start(1) : found.end(1)] = "\0" * len(found[1])
        return re.sub("\0+", "***", "".join(letters))

    def excerpt(self, text: str) -> str:
        """The start of another program's text, as one harmless line."""
        line = " ".join(self.hidden(text[: 10 * _EXCERPT]).split())
        line = "".join(letter if letter.isprintable() else "?" for letter in line)
        return line if len(line) <= _EXCERPT else line[: _EXCERPT - 3] + "..."
