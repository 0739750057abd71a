"""Files and the options for reading them."""

from encodings import aliases, normalize_encoding
from typing import Any

from evalkit.core.errors import InputError, shown
from evalkit.core.options import hint
from evalkit.inputs.options import Reading
from evalkit.remote.wire.fields import filled, given
from evalkit.v1 import data_pb2 as pb


def reading_message(reading: Reading, kind: str) -> pb.Reading:
    """The options that concern a `run` or `qrels`."""
    options = reading.options(kind)
    for name, pairs in options.items():
        if not isinstance(pairs, str):
            if any("," in f"{first}{second}" for first, second in pairs.items()):
                raise InputError(f"a server cannot be told {hint(name)} with a comma in a name; number the column")
            options[name] = ",".join(f"{first}={second}" for first, second in pairs.items())
    return filled(pb.Reading(), options)


def reading_options(file: pb.File, kind: str) -> dict[str, Any]:
    options = Reading(**given(file.reading)).options(kind)
    # Python imports the module that an encoding names, so only the standard ones get that far.
    if "encoding" in options:
        name = normalize_encoding(options["encoding"][:40].lower())
        options["encoding"] = name = aliases.aliases.get(name, name)
        if name not in {*aliases.aliases.values(), "utf_8_sig", "cp874", "koi8_u"}:
            raise InputError(f"unknown encoding {shown(file.reading.encoding)}; Excel's is often cp1252")
    return options
