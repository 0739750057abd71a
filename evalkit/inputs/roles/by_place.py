"""With no header, the number of columns decides what they are.

TREC's layouts are known by their width, and by the `Q0` or `0` that stands second. These are the others:

    query document                          a run, best first; or qrels, where each has grade 1
    query document rank                     a run
    query document score                    a run
    query document rank score [tag]         a run
    query document grade                    qrels
    query subtopic document grade           qrels
"""

from collections.abc import Mapping

from evalkit.core.errors import InputError, counted, shown
from evalkit.core.model_marks import MARK_START
from evalkit.core.options import hint
from evalkit.inputs.column_names import (
    named_column,
)
from evalkit.inputs.roles.chosen import chosen_columns, require_distinct
from evalkit.inputs.roles.details import Details
from evalkit.inputs.roles.found import Roles
from evalkit.inputs.table import InputTable
from evalkit.inputs.vetoes import Claim

# What stands second in a line of TREC text.
MARKS = ("Q0", "q0", "0")
_PLACES = {
    "run": {2: "query doc", 3: "query doc score", 4: "query doc rank score", 5: "query doc rank score tag"},
    "qrels": {2: "query doc", 3: "query doc grade", 4: "query subtopic doc grade"},
}


def roles_by_place(table: InputTable, kind: str, chosen: Mapping[str, str], grouped: bool, details: Details) -> Roles:
    """With no header, the number of columns decides, and for five of them whether TREC's `Q0` or `0` stands second."""
    width, mark, name = width_of(table), mark_of(table), table.name
    places = _PLACES[kind].get(width, "")
    if kind == "run" and (width == 6 or (width == 5 and mark)):
        places = "query - doc rank score tag"
    elif kind == "run" and width == 4 and mark:
        places = ""
    elif kind == "qrels" and width == 5:
        is_sampled = mark == "0" and not (grouped and table.is_vouched)
        places = "query - doc - grade" if is_sampled else "query subtopic subgroup doc grade" * grouped
    usual = {role: (str(place),) for place, role in enumerate(places.split()[:width], 1) if role != "-"}
    named = {role: column for role, column in chosen.items() if column != "none" or role not in ("tag", "grade")}
    found = {role: chosen_columns(table, it) or (named_column(table.names, it, name),) for role, it in named.items()}
    require_distinct(found, name)
    dropped = {role for role in chosen if role not in named}
    # A user who names the rank alone means it to decide. Only TREC's own ranks are known by their place for certain.
    dropped |= {"score"} if "rank" in found else {"rank"} if found and "-" not in places else set()
    taken = {column for columns in [*found.values(), details.rows.values(), details.of_calls] for column in columns}
    columns = {role: it for role, it in usual.items() if it[0] not in taken and role not in dropped} | found
    if not columns.keys() >= {"query", "doc"}:
        if kind == "run" and width == 4:
            cause = "has 4 columns like TREC qrels, where a TREC run has 6 (query Q0 document rank score tag)"
        elif kind == "qrels" and width == 6:
            cause = "has 6 columns like a TREC run, where TREC qrels have 4 (query 0 document grade)"
        else:
            start = shown(" ".join(table.sample[0]))
            cause = f"has {counted(width, 'column')} and no header with known names, starting {start}"
        if width == 1:
            raise InputError(f"{name}: {cause}; set its columns apart with commas, semicolons, tabs or spaces")
        doc, number = (3, min(width, 5)) if mark and width > 3 else (2, 3)
        example = hint(f"{kind}_columns", f"query=1,doc={doc},{'score' if kind == 'run' else 'grade'}={number}")
        raise InputError(f"{name}: {cause}; or say which is which, as in {example}")
    if width == 2 and not found and table.separator and not table.is_vouched:
        _refuse_unknown_header(table, kind)
    one = {role: it[0] for role, it in columns.items()}
    rank_place = int(one["rank"]) if "rank" in one and not found else 0
    meaning = "unnamed" if width == 3 and "score" not in found else "score"
    # Five columns with a 0 in second place are also NIST's sampled qrels.
    is_run = ("rank" in one and (width, mark) != (5, "0")) or "score" in found
    claim = Claim(
        meaning,
        is_run=is_run,
        rank_place=rank_place,
        needs_counted_ranks=rank_place == 3,
        is_in_order=table.is_in_order,
    )
    value, tags = one.get("score" if kind == "run" else "grade"), columns.get("tag", ())
    roles = Roles(columns["query"], columns["doc"], value, one.get("rank"), one.get("subtopic"), one.get("subgroup"))
    return roles._replace(tags=tags, claim=claim, may_be_ratings=width == 4 and not mark, details=details)


def label_places(table: InputTable, roles: Roles) -> dict[str, str | None]:
    """A model's mark is the second of TREC's four columns, and the stratum is the fourth of NIST's five."""
    is_trec = table.format == "trec" or any(cell.startswith(MARK_START) for row in table.sample for cell in row[1:2])
    is_sampled = (width_of(table), mark_of(table), roles.doc, roles.value) == (5, "0", ("3",), "5")
    return {
        "judged_by": "2" if is_trec and roles.group == "2" and not roles.subgroup else None,
        "stratum": "4" if is_sampled and "4" not in roles.paths else None,
    }


def _refuse_unknown_header(table: InputTable, kind: str) -> None:
    """In a file of two columns, a first row of unknown words could be a header. The file is refused if that row has no
    digit and its query never comes again.
    """
    query, doc = [*table.sample[0], "0"][:2]
    if any(map(str.isdigit, query + doc)):
        return
    rows = found = 0
    for piece in table.pieces(["1"]):
        queries = piece().text("1", allow_empty=True).to_pylist()
        rows, found = rows + len(queries), found + queries.count(query)
        if found > 1:
            return
    if rows > 1:
        as_names, as_row = (hint(f"{kind}_columns", it) for it in (f"query={query},doc={doc}", "query=1,doc=2"))
        raise InputError(
            f"{table.name}: its first row could be a header; if it is, use {as_names}, and if not, {as_row}"
        )


def width_of(table: InputTable) -> int:
    """A separator at the end of each row adds no column."""
    rows = [row for row in table.sample if len(row) == len(table.names)]
    return max((place for row in rows for place, cell in enumerate(row, 1) if cell), default=len(table.names))


def mark_of(table: InputTable) -> str:
    """The `Q0` or `0` that stands second in TREC's layouts, if the first rows have it."""
    seconds = [row[1] for row in table.sample if len(row) == len(table.names) > 1]
    seconds = ["0" if cell.startswith(MARK_START) else cell for cell in seconds]
    return seconds[0] if seconds and all(cell in MARKS for cell in seconds) else ""
