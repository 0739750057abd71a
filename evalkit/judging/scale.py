"""The grades that a person or a model may give, and what each means."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, shown
from evalkit.core.model_marks import MOST_GRADES
from evalkit.core.options import hint


class Grade(NamedTuple):
    name: str = ""
    meaning: str = ""


GRADES = {
    0: Grade("Irrelevant", "It is about something else."),
    1: Grade("Related", "It is on the query's subject, but does not give what the searcher wants."),
    2: Grade("Relevant", "It gives a part of what the searcher wants, or all of it among much else."),
    3: Grade("Perfect", "It is about just what the searcher wants, and gives it in full."),
}


def read_scale(scale: Any = None) -> dict[int, Grade]:
    """Lowest first, from a range such as `0-4`, from `0=Wrong,1=Right: it answers`, or from `{grade: text}`."""
    if scale is None:
        return GRADES
    if isinstance(scale, Mapping):
        named = [(str(grade), str(text)) for grade, text in scale.items()]
    elif ends := re.fullmatch(r"\s*(\d{1,9}) *(?:-|\.\.) *(\d{1,9})\s*", str(scale)):
        named = [(str(grade), "") for grade in range(int(ends[1]), int(ends[2]) + 1)[: MOST_GRADES + 1]]
    else:
        named = [part.partition("=")[::2] for part in re.split(r"[,;\n]\s*(?=-?\d+ *=)", str(scale))]
    grades = {int(grade): text for grade, text in named if re.fullmatch(r"\s*[0-9]{1,9}\s*", grade)}
    if len(grades) < len(named) or not 2 <= len(grades) <= MOST_GRADES:
        forms = f"{hint('scale', '0-4')} or {hint('scale', '0=Wrong,1=Right: it answers the query')}"
        rule = f"a scale has 2 to {MOST_GRADES:,} different whole grades from 0 up"
        raise InputError(f"{rule}, as in {forms}, not {shown(str(scale))}")
    return {grade: Grade(*map(str.strip, grades[grade].partition(":")[::2])) for grade in sorted(grades)}
