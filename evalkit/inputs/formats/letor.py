"""LETOR, SVMlight and RankLib files serve as qrels. Their lines are `grade qid:query features # document`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from evalkit.core.errors import InputError
from evalkit.inputs.file_types import container_of, first_lines
from evalkit.inputs.files import InputFile
from evalkit.inputs.table import InputTable, Rows


def read(file: InputFile, kind: str, chosen: Mapping[str, str]) -> InputTable | None:
    if container_of(file) != "text" or b":" not in b"".join(b"".join(first_lines(file, 1)).split()[1:2]):
        return None
    from evalkit.inputs.letor_files import is_letor

    if not is_letor(file):
        return None
    if kind == "run":
        raise InputError(f"{file.name}: is a LETOR file, which serves as qrels; evalkit rerank makes a run from it")
    return _Grades(file)


class _Grades(InputTable):
    format = "letor"

    def __init__(self, file: InputFile) -> None:
        super().__init__(file.name, ["qid", "docid", "grade"])
        self._file = file

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        from evalkit.inputs.letor_files import read_letor_grades

        rows = read_letor_grades(self._file)
        self.notices[:] = rows.notices
        queries = rows.row_queries()
        cells = dict(zip(self.names, (queries.tolist(), rows.docs.tolist(), rows.grades.tolist()), strict=True))
        yield self.piece(Rows, self.name, cells, rows.lines)
