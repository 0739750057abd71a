"""The names that callers give to things. They are safe in logs, and all but teams' as file names."""

import re
import unicodedata

from evalkit.core.errors import InputError, shown

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
# Qrels are often named after their ir_datasets id.
_QRELS_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/-]{0,99}")


def checked_name(what: str, name: str) -> str:
    if not (_QRELS_NAME if what == "qrels" else _NAME).fullmatch(name):
        rule = "1 to 100 of A-Z, a-z, 0-9, '.', '_' and '-', starting with a letter or a digit"
        raise InputError(f"the {what} name {shown(name)} must be {rule}")
    return name


def checked_team(name: str) -> str:
    """Any one line of text, less what cannot be seen: how its accents are composed, format marks and extra spaces."""
    visible = "".join(each for each in name[:1000] if unicodedata.category(each) != "Cf")
    team = " ".join(unicodedata.normalize("NFC", visible).split())
    if not (0 < len(team) <= 100 and team.isprintable()) or len(name) > 1000:
        raise InputError(f"the team name {shown(name)} must be one line of 1 to 100 characters")
    return team


def team_key(team: str) -> str:
    """Equal for names that people would take for one team."""
    return unicodedata.normalize("NFKC", team).casefold()


def checked_prose(what: str, text: str, longest: int) -> str:
    text = "\n".join(text.splitlines()).strip()
    if len(text) > longest or any(unicodedata.category(each) == "Cc" for each in set(text) - {"\n", "\t"}):
        raise InputError(f"the {what} must be plain text of at most {longest:,} characters")
    return text


def checked_text(what: str, text: str, longest: int = 200) -> str:
    if len(text) > longest or not text.isprintable():
        raise InputError(f"the {what} must be one line of at most {longest} characters")
    return text
