"""LETOR and SVMlight files, whose rows' grades serve as qrels."""

from collections.abc import Mapping

from evalkit.core.errors import InputError
from evalkit.core.qrels import Qrels
from evalkit.inputs.files import InputFile
from evalkit.inputs.layouts import first_text_line
from evalkit.inputs.options import Reading

KINDS = ("qrels",)


def claims(file: InputFile, chosen: Mapping[str, str]) -> bool:
    if b":" not in b"".join(first_text_line(file).split()[1:2]):
        return False
    from evalkit.inputs.letor_files import is_letor

    return is_letor(file)


def read(file: InputFile, kind: str, reading: Reading) -> Qrels:
    if kind == "run":
        raise InputError(f"{file.name}: is a LETOR file, which serves as qrels; evalkit rerank makes a run from it")
    from evalkit.inputs.letor_files import read_letor_qrels

    return read_letor_qrels(file)
