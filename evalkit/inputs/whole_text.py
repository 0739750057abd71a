"""A small text file as one string, such as a prompt, guidelines or a request's body."""

import os

from evalkit.inputs.files import InputFile, as_input_file, in_encoding
from evalkit.inputs.lines import decoded


def read_text(source: InputFile | str | os.PathLike[str], encoding: str | None = None) -> str:
    """Lines end in `\\n` however the file ends them. Text that is not valid is refused with its line."""
    with (file := as_input_file(in_encoding(source, encoding))).open() as stream:
        return decoded(stream.read().replace(b"\r\n", b"\n").replace(b"\r", b"\n"), file.name, 1)
