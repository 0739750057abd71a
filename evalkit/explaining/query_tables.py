"""What people read of one explained query. The arguments are parts of the explanation's JSON."""

from collections.abc import Sequence

from evalkit.core.errors import counted
from evalkit.core.result_table import Cell, Styled, Table
from evalkit.explaining.panes import Entry, Panes
from evalkit.explaining.parts import NOISE
from evalkit.explaining.summary_tables import Json, signed, unit_of


def query_sections(summary: Json, query: Json, show: int, uses_bold: bool) -> list[Table | str]:
    names = [run["run"] for run in summary["runs"]]
    heading = f"Query {query['query']}" + (f": {query['text']}" if query["text"] else "")
    values = f"{query['value']:z.4f}"
    if len(names) == 2:
        values = (
            f"{query['baseline_value']:z.4f} in {names[0]} and {values} in {names[1]} ({query['difference']:+z.4f})"
        )
    elif "ideal" in query:
        values += f"; reranked perfectly {query['reranked']:z.4f}, and ideally {query['ideal']:z.4f}"
    sections: list[Table | str] = [heading, f"{summary['measure']} is {values}."]
    if any(query["rankings"]):
        sections.append(_rankings(summary, query, uses_bold))
    sections += [f"{name} retrieved nothing." for name, top in zip(names, query["rankings"], strict=True) if not top]
    if query["changes"]:
        sections.append(_changes(summary, query, show))
    missed, relevant = query["missed_count"], counted(query["relevant_count"], unit_of(summary))
    if missed:
        some = f" The first {len(query['missed'])}, by grade:" * (len(query["missed"]) < missed)
        sections += [f"The top {summary['top']:,} of {names[-1]} lack {missed:,} of {relevant}.{some}"]
        sections += [_missed(summary, query["missed"], uses_bold)]
    return sections


def _rankings(summary: Json, query: Json, uses_bold: bool) -> Table:
    names, rankings = [run["run"] for run in summary["runs"]], query["rankings"]
    length, has_texts = max(map(len, rankings)), any(map(_has_texts, rankings))
    columns: list[tuple[str, list[Cell]]] = []
    sides = []
    for side, (name, top) in enumerate(zip(names, rankings, strict=True)):
        facts: dict[str, list[Cell]] = {name: [each["document"] for each in top]}
        facts["grade"] = [_grade(each, summary) for each in top]
        if len(names) == 2:
            facts["move"] = [_move(rank, each["ranks"][1 - side], side) for rank, each in enumerate(top, 1)]
        if summary["match"] == "id" and not summary["parts_withheld"]:
            facts["part"] = [part if abs(part := each["parts"][side]) > NOISE else None for each in top]
        sides.append([_entry(each, facts, row) for row, each in enumerate(top)])
        facts |= {"text": list(map(_text, top))} if has_texts else {}
        columns += [(heading, [*cells, *[None] * (length - len(top))]) for heading, cells in facts.items()]
    headings = ["rank", *(heading for heading, _ in columns)]
    rows = list(zip(range(1, length + 1), *(cells for _, cells in columns), strict=True))
    return Panes(headings, rows, names, sides, uses_bold=uses_bold) if has_texts else Table(headings, rows)


def _changes(summary: Json, query: Json, show: int) -> Table:
    listed, others = query["changes"][:show], query["changes"][show:]
    headings = [unit_of(summary), "grade", *(f"rank in {run['run']}" for run in summary["runs"]), "change", "part"]
    rows = [
        [each["document"], _grade(each, summary), *each["ranks"], each["change"], signed(each["part"])]
        for each in listed
    ]
    blank = ["", Styled(None, ""), Styled(None, ""), ""]
    if others:
        rows.append([counted(len(others), "other"), *blank, signed(sum(each["part"] for each in others))])
    return Table(headings, [*rows, ["all", *blank, signed(query["difference"])]])


def _missed(summary: Json, missed: Sequence[Json], uses_bold: bool) -> Table:
    facts: dict[str, list[Cell]] = {"missed": [each["document"] for each in missed]}
    facts["grade"] = [_grade(each, summary) for each in missed]
    for side, run in enumerate(summary["runs"]):
        facts[f"rank in {run['run']}"] = [each["ranks"][side] for each in missed]
    if not _has_texts(missed):
        return Table(list(facts), list(zip(*facts.values(), strict=True)))
    entries = [_entry(each, facts, row) for row, each in enumerate(missed)]
    rows = list(zip(*facts.values(), map(_text, missed), strict=True))
    return Panes([*facts, "text"], rows, [], [entries], uses_bold=uses_bold)


def _has_texts(documents: Sequence[Json]) -> bool:
    return any(each["title"] or each["snippet"] for each in documents)


def _grade(document: Json, summary: Json) -> str:
    if document["grade"] is None:
        return "unjudged" if summary["match"] == "id" else "no answer"
    return f"{document['grade']:g}" + " (model)" * bool(document["by_model"])


def _move(rank: int, other: int | None, side: int) -> str:
    if other is None or other == rank:
        return "same" if other else "new" if side else "dropped"
    return f"{'up' if other > rank else 'down'} {abs(other - rank)}" if side else f"to {other}"


def _text(document: Json) -> Cell:
    title = [(f"{document['title']}: ", False)] if document["title"] else []
    pieces = (*title, *map(tuple, document["snippet"]))
    return Styled("".join(piece for piece, _ in pieces), pieces=pieces)


def _entry(document: Json, facts: dict[str, list[Cell]], row: int) -> Entry:
    """With the table's cells as phrases, since a pane has no columns."""
    phrases = []
    for heading, cells in list(facts.items())[1:]:
        if heading.startswith("rank in"):
            phrases.append(f"rank {cells[row]}{heading[4:]}" if cells[row] else f"not{heading[4:]}")
        elif isinstance(cell := cells[row], float):
            phrases.append(f"adds {cell:.4f}")
        elif cell is not None:
            phrases.append(f"grade {cell}" if heading == "grade" and document["grade"] is not None else str(cell))
    return Entry(document["document"], ", ".join(phrases), document["title"], document["snippet"])
