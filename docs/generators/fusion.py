"""The methods and normalisations of fusion, from their docstrings."""

from docs.generators._docstrings import first_paragraph, prose_of
from docs.generators._markdown import table
from evalkit.runs import points, tuning


def generated():
    norms = [[f"`{name}`", first_paragraph(norm)] for name, norm in points.NORMS.items()]
    sections = {
        "Methods": prose_of(points),
        "Normalisations": table(["`--norm`", "Within each run and query"], norms),
        "Tuning": prose_of(tuning),
    }
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())
