"""The order in which people list names that hold numbers."""

import re


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts v2 before v10, whatever the letter case."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if odd % 2 else (0, part) for odd, part in enumerate(parts)]
