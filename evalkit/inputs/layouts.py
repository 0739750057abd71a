"""Which layout a file of runs or qrels has, from its content alone. Plain TREC text is told with no further import."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from evalkit.core.errors import InputError
from evalkit.inputs.cells import CellTable
from evalkit.inputs.files import PARQUET_START, InputFile
from evalkit.inputs.formats import trec
from evalkit.inputs.roles import has_role_names, header_names, key, usual_names
from evalkit.inputs.text_fields import MAX_LINE_BYTES

_SAMPLE_LINES = 20
_MOST_COMMENTS = 100_000
# What stands second in a line of TREC text.
_MARKS = ([b"Q0"], [b"0"])
_SEPARATORS = b",;|"


def container_of(file: InputFile) -> str:
    """`parquet`, `json` or `text`."""
    start = file.head()
    if start.startswith(PARQUET_START):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{file.name}: is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
    if start.lstrip().startswith((b"```", b"//", b"/*")) and b'{"' in b"".join(start.split()):
        raise InputError(f"{file.name}: JSON cannot start with a comment or a Markdown fence; remove that line")
    return "json" if _is_json(start) else "text"


def table_of(file: InputFile, kind: str, chosen: Mapping[str, str]) -> CellTable:
    """The table that a `run` or `qrels` file holds."""
    if container_of(file) == "text":
        return _text_table(file, kind, chosen)
    from evalkit.inputs.table_reader import open_table

    return open_table(file)


def is_json_by_query(file: InputFile, chosen: Mapping[str, str]) -> bool:
    return _is_json(file.head()) and not _has_json_columns(file.head(), chosen)


def first_text_line(file: InputFile) -> bytes:
    """The first line that is neither blank nor a comment, or nothing if the file is Parquet."""
    return b"" if file.head().startswith(PARQUET_START) else b"".join(_first_lines(file, 1))


def _is_json(start: bytes) -> bool:
    return b"".join(start[:256].split())[:2] in (b'{"', b"{}", b"{'", b"[{", b"[]", b"[[", b'["')


def _has_json_columns(start: bytes, chosen: Mapping[str, str]) -> bool:
    """Whether the keys name columns, as in records, rather than queries."""
    text = start.decode(errors="replace").lstrip()
    if text.startswith("[") or re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*:\s*[^\s\[{]', text):
        return True
    # A record may start with a list or with metadata and name its query later, and a whole table may be one object.
    later = re.findall(r'[\]}]\s*,\s*"([^"]*)"\s*:\s*["\d]', text)
    holders = re.findall(r'"([^"]*)"\s*:\s*[\[{]', text)
    query_keys = set(map(key, [chosen.get("query", "qid"), *usual_names("query")]))
    is_id_column = any(key(name).endswith("id") and key(name) in map(key, header_names(chosen)) for name in holders[:1])
    return is_id_column or has_role_names(holders, chosen) or not query_keys.isdisjoint(map(key, later))


def _text_table(file: InputFile, kind: str, chosen: Mapping[str, str]) -> CellTable:
    lines = _first_lines(file, _SAMPLE_LINES)
    rows = [line.split() for line in lines]
    fitting = [row for line, row in zip(lines, rows, strict=True) if _is_trec(line, row)]
    is_overlong = bool(lines) and len(lines[-1]) == MAX_LINE_BYTES and rows[-1][1:2] in _MARKS
    if len(fitting) == len(rows) or is_overlong:
        return _trec_table(file, kind, fitting)
    return _irregular_text(file, kind, header_names(chosen), lines, fitting)


def _irregular_text(
    file: InputFile, kind: str, expected: list[str], lines: Sequence[bytes], fitting: Sequence[Sequence[bytes]]
) -> CellTable:
    """A table, or else TREC text with bad lines, which its own reader describes best."""
    from evalkit.inputs.formats.csv import CsvTable

    # The lines as they would be with decimal points for decimal commas.
    pointed = [(line, line.split()) for line in (line.replace(b",", b".") for line in lines)]
    if all(row[1:2] in _MARKS and _is_trec(line, row) for line, row in pointed):
        return CsvTable(file, expected, False, separators=" ")
    sheet = CsvTable(file, expected, None)
    if not set(map(key, expected)).isdisjoint(map(key, sheet.names)):
        return sheet
    is_spaced = all(len(row) == 3 and _is_number(row[2]) for _, row in pointed)
    if is_spaced and len(sheet.names) == 2 and sheet.separator != "\t":
        return CsvTable(file, expected, False, separators=" ")  # The comma or bar is part of a column.
    is_tabbed = sheet.separator == "\t" and len({line.rstrip().count(b"\t") for line in lines}) == 1
    is_damaged_trec = 2 * len(fitting) >= len(lines) or any(row[1] == b"Q0" for row in fitting)
    return _trec_table(file, kind, fitting) if len(sheet.names) < 2 or (is_damaged_trec and not is_tabbed) else sheet


def _first_lines(file: InputFile, count: int) -> list[bytes]:
    """The first lines that are neither blank nor comments."""
    lines: list[bytes] = []
    with file.open() as stream:
        for _ in range(_MOST_COMMENTS):
            line = stream.readline(MAX_LINE_BYTES)
            if line.strip()[:1] not in (b"", b"#") or b"\r" in line.strip():
                lines.append(line)
            if len(lines) == count or not line.endswith(b"\n"):
                break
    return lines


def _is_trec(line: bytes, cells: Sequence[bytes]) -> bool:
    if len(cells) < 4 or cells[0][-1] in _SEPARATORS or cells[1] in _SEPARATORS or b"\r" in line.strip():
        return False
    if cells[0].startswith(b'"') and cells[0].endswith(b'"'):
        return False
    # Between tabs, `red shoes` is one id.
    if 1 < len(line.strip().split(b"\t")) < len(cells) and cells[1:2] not in _MARKS:
        return False
    return _is_number(cells[4 if len(cells) > 5 or (len(cells) == 5 and cells[1] == b"Q0") else 3])


def _is_number(cell: bytes) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _trec_table(file: InputFile, kind: str, rows: Sequence[Sequence[bytes]]) -> trec.TrecTable:
    usual = (trec.RUN if kind == "run" else trec.QRELS).width
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda each: (counts[each], each == usual), default=usual)
    layout = {6: trec.RUN, 4: trec.QRELS}.get(width, trec.Layout("most lines", width))
    return trec.TrecTable(file, layout, [[cell.decode(errors="replace") for cell in row] for row in rows])
