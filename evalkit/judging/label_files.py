"""People's labels of a pool, as the files that `score`, `agreement` and `vote` read."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import Table
from evalkit.inputs.column_names import SAMPLE_DESIGN
from evalkit.inputs.output import PathLike, open_output, table_format
from evalkit.judging.pairs import Pairs
from evalkit.judging.sheets import write_sheet
from evalkit.runs.write import write_qrels

# Who gave the grades that a sheet came with. No assessor's name has brackets.
_SHEET = "(sheet)"


def write_labels(pairs: Pairs, path: PathLike, *, force: bool = False) -> list[str]:
    """A sample as its whole sheet, since its judged rows alone would pass for complete qrels. Returns notices."""
    if pairs.design:
        return write_sheet(pairs, path, force=force)
    assert pairs.grades is not None
    rows = np.flatnonzero(~np.isnan(pairs.grades))
    queries, docs = (Ids.from_strings([ids[row] for row in rows.tolist()]) for ids in (pairs.queries, pairs.docs))
    qrels = Qrels.from_rows(queries, docs, pairs.grades[rows], name=pairs.name)
    write_qrels(qrels, path, force=force, inputs=pairs.inputs)
    return []


def write_by_assessor(pairs: Pairs, labels: Sequence[Mapping[str, int]], path: PathLike, *, force: bool) -> None:
    """`labels` has each pair's grades by assessor. A sample's rows keep their design, so none is scored as qrels."""
    assert pairs.grades is not None
    rows = [
        [pairs.queries[row], pairs.docs[row], *label, *(pairs.design or ())[row : row + 1]]
        for row, grade in enumerate(pairs.grades.tolist())
        if not math.isnan(grade)
        for label in sorted(labels[row].items()) or [(_SHEET, int(grade) if grade.is_integer() else grade)]
    ]
    table = Table(["query", "doc", "assessor", "grade", *[SAMPLE_DESIGN] * bool(pairs.design)], rows)
    format = table_format(path)
    with open_output(path, force=force) as file:
        file.write(f"{table.to_json() if format == 'json' else table.render(format)}\n".encode())
