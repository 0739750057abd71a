"""Checksums that let a reader tell which inputs a published result came from."""

import hashlib
import os
from io import BufferedReader
from typing import cast

from evalkit.core.grouped import Grouped
from evalkit.inputs.files import InputFile


def checksum(source: InputFile | Grouped) -> str:
    """A file's SHA-256 as it is stored, or one of a folder's parts or of rows in memory, marked as such."""
    if isinstance(source, InputFile) and source.parts:
        listing = "".join(f"{os.path.relpath(part.name, source.name)} {checksum(part)}\n" for part in source.parts)
        return "parts-sha256:" + hashlib.sha256(os.fsencode(listing.replace(os.sep, "/"))).hexdigest()
    if isinstance(source, InputFile):
        with source.open_raw() as file:
            return "sha256:" + hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()
    digest = hashlib.sha256()
    for column in (*source.queries.packed(), source.offsets, *source.docs.packed(), source.values):
        digest.update(column.tobytes())
    return "rows-sha256:" + digest.hexdigest()
