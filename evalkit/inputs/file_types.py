"""What kind of file this is, from its first bytes. Its name does not matter."""

from evalkit.core.errors import InputError
from evalkit.inputs.files import PARQUET_START, InputFile
from evalkit.inputs.text_fields import MAX_LINE_BYTES

_MOST_COMMENTS = 100_000
_JSON_STARTS = (b'{"', b"{}", b"{'", b"[{", b"[]", b"[[", b'["')


def container_of(file: InputFile) -> str:
    """`parquet`, `json` or `text`."""
    start = file.head()
    if start.startswith(PARQUET_START):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{file.name}: is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
    if start.lstrip().startswith((b"```", b"//", b"/*")) and b'{"' in b"".join(start.split()):
        raise InputError(f"{file.name}: JSON cannot start with a comment or a Markdown fence; remove that line")
    return "json" if b"".join(start[:256].split())[:2] in _JSON_STARTS else "text"


def first_lines(file: InputFile, count: int) -> list[bytes]:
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
