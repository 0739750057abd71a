"""The names that callers give to things. They are safe as file names, in logs and in either database."""

import re

from evalkit.core.errors import InputError, shown

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
# Qrels are often named after their ir_datasets id.
_QRELS_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]{0,99}")


def checked_name(what: str, name: str) -> str:
    if not (_QRELS_NAME if what == "qrels" else _NAME).fullmatch(name):
        rule = "1 to 100 of A-Z, a-z, 0-9, '.', '_' and '-', starting with a letter or a digit"
        raise InputError(f"the {what} name {shown(name)} must be {rule}")
    return name


def checked_text(what: str, text: str, longest: int = 200) -> str:
    if len(text) > longest or not text.isprintable():
        raise InputError(f"the {what} must be one line of at most {longest} characters")
    return text
