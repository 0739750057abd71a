"""Files and the options for reading them."""

from encodings import aliases, normalize_encoding
from typing import Any

from evalkit.core.errors import InputError, shown
from evalkit.inputs.files import InputFile
from evalkit.inputs.load import kind_of
from evalkit.inputs.options import ROLES, Reading
from evalkit.remote.wire.fields import filled, given
from evalkit.v1 import data_pb2 as pb


def reading_message(reading: Reading) -> pb.Reading:
    options = reading.options()
    for kind in ROLES:
        if not isinstance(options.get(f"{kind}_columns", ""), str):
            columns = reading.columns(kind)
            if any("," in column for column in columns.values()):
                raise InputError("a server cannot be told a column whose name has a comma; give its number")
            options[f"{kind}_columns"] = ",".join(map("=".join, columns.items()))
    return filled(pb.Reading(), options)


def has_run_columns(source: Any, reading: Reading) -> bool:
    try:
        return isinstance(source, InputFile) and kind_of(source, reading) == "run"
    except InputError:
        return False


def reading_options(file: pb.File) -> dict[str, Any]:
    options = given(file.reading)
    # Python imports the module that an encoding names, so only the standard ones get that far.
    if "encoding" in options:
        name = normalize_encoding(options["encoding"][:40].lower())
        options["encoding"] = name = aliases.aliases.get(name, name)
        if name not in {*aliases.aliases.values(), "utf_8_sig", "cp874", "koi8_u"}:
            raise InputError(f"unknown encoding {shown(file.reading.encoding)}; Excel's is often cp1252")
    return options
