"""Files that lie in a folder of runs and, by their names, are none.

Content cannot tell: a broken run may be empty, an error page or short of columns, and must still be reported. These are
left out, with a notice:

- A README, and a copy of the qrels or of another input.
- Qrels with `qrel` or `judgment` in their name.
- A name such as `LICENSE`, `notes.txt`, `topics.tsv`, `metadata.json` or `Thumbs.db`, or the suffix of a document,
  picture, script, configuration or log, unless the file's columns are certainly a run's.
"""

import filecmp
import os
import re
from collections.abc import Iterable

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile
from evalkit.inputs.options import Reading
from evalkit.inputs.run_or_qrels import kind_of

_OTHER_NAME = re.compile(
    r"(licen[cs]e|copying|notice|notes?|todo|changelog|makefile|requirements|manifest|metadata"
    r"|config|checksums?|(md5|sha\d+)sums?|topics|queries|qrels?)(\.\w+){0,2}"
    r"|thumbs\.db|desktop\.ini|~\$.*"
    r"|.*\.(md|markdown|rst|html?|pdf|docx?|odt|rtf|tex|bib|png|jpe?g|gif|svg"
    r"|py|ipynb|sh|bat|toml|ya?ml|cfg|log|md5|sha\d+)",
    re.IGNORECASE,
)
# It may well quote some lines of a run.
_README = re.compile(r"readme(\.\w+)?", re.IGNORECASE)
_QRELS_NAME = re.compile(r"qrel|judge?ment", re.IGNORECASE)


def is_stray(path: str, other_inputs: Iterable[str]) -> bool:
    """Whether the file's name says that it is something else and its columns do not object, or it copies an input."""
    name = os.path.basename(path)
    if _README.fullmatch(name):
        return True
    if _OTHER_NAME.fullmatch(name):
        return _kind(path) != "run"
    if _QRELS_NAME.search(name) and _kind(path) == "qrels":
        return True
    return any(_is_copy(path, other) for other in other_inputs)


def _kind(path: str) -> str | None:
    try:
        return kind_of(InputFile(path), Reading())
    except InputError:
        return None


def _is_copy(path: str, other: str) -> bool:
    try:
        return os.path.getsize(path) > 0 and filecmp.cmp(path, other, shallow=False)
    except OSError:
        return False
