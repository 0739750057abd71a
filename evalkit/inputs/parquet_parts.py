"""Tell a folder that is one Parquet table, as Spark, Dask, DuckDB and Arrow write it, from one of separate files."""

import os
import re
from pathlib import Path

from evalkit.core.errors import InputError
from evalkit.core.natural_order import natural_order

# part-00000-..., part.0, data_0, 000000_0, or a random name.
_PART_NAME = re.compile(r"(part|data|chunk|shard)[-._]?\d|\d{6}|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{32}")
_MARKERS = {"_SUCCESS", "_metadata", "_common_metadata"}
NOT_PLAIN = {
    "_temporary": "the job that writes it has not finished",
    "_delta_log": "is a Delta table, whose files include deleted rows; export it, or pass it as a data frame",
}


def parquet_parts(folder: str) -> list[str]:
    """The table's files in order, or none if the folder is no such table. Folders within it are `column=value`."""
    with os.scandir(folder) as entries:
        names = {entry.name for entry in entries}
    files = _data_files(Path(folder))
    is_marked = bool(names & _MARKERS) or Path(folder).suffix.lower() in (".parquet", ".pq")
    if not files or not all(file.is_file() for file in files) or not _is_parquet(files[0]):
        return []
    if not is_marked and not all("=" in file.parent.name or _PART_NAME.match(file.name) for file in files):
        return []
    for name in names & NOT_PLAIN.keys():
        raise InputError(f"{folder}: {NOT_PLAIN[name]}")
    return sorted(map(str, files), key=natural_order)


def _data_files(folder: Path) -> list[Path]:
    files = []
    for path in folder.iterdir():
        if "=" in path.name and path.is_dir() and not path.is_symlink():
            files += _data_files(path)
        elif not path.name.startswith(("_", ".")):
            files.append(path)
    return sorted(files)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
