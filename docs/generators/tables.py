"""The rules for a comparison's other inputs, from the docstrings of their readers."""

from docs.generators._docstrings import prose_of
from evalkit.comparing import score_matrix
from evalkit.inputs import groups_and_weights, stray_files

READERS = {"Ready scores": score_matrix, "Groups and weights": groups_and_weights, "Strays in a folder": stray_files}


def generated():
    return "\n\n".join(f"## {title}\n\n{prose_of(reader)}" for title, reader in READERS.items())
