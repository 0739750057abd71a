"""What people read of an explanation's numbers over all queries. The arguments are parts of its JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.core.cell_text import number_cell, size_text
from evalkit.core.errors import counted, shown
from evalkit.core.result_table import Cell, Table
from evalkit.explaining.parts import NOISE

Json = Mapping[str, Any]


def signed(value: float | None) -> Cell:
    return number_cell(value, "+z.4f")


def unit_of(summary: Json) -> str:
    return "relevant document" if summary["match"] == "id" else "answer"


def summary_sections(summary: Json) -> list[Table | str]:
    """The first is the finding."""
    runs, label, top = summary["runs"], summary["measure"], summary["top"]
    rows: list[list[Cell]] = [[label, *(run["value"] for run in runs)]]
    if runs[0]["unjudged"] is not None:
        rows.append([f"unjudged in the top {top:,}", *(number_cell(run["unjudged"], ".1%") for run in runs)])
    for key, place in {"top": f"in the top {top:,}", "lower": "ranked lower", "not_retrieved": "not retrieved"}.items():
        rows.append([f"{unit_of(summary)}s {place}", *(number_cell(run["relevant"][key], ",") for run in runs)])
    finding, *others = _difference(summary) if len(runs) == 2 else _reranking(summary)
    withheld = [f"Documents have no parts: {summary['parts_withheld']}."] if summary["parts_withheld"] else []
    return [finding, Table(["run", *(run["run"] for run in runs)], rows), *others, *withheld]


def losses_sections(summary: Json, queries: Sequence[Json]) -> list[Table | str]:
    if not queries:
        return []
    names = [run["run"] for run in summary["runs"]]
    plain = dict(zip(["baseline_value", "value"][-len(names) :], names, strict=True))
    plain |= {key: key for key in ("reranked", "ideal") if key in queries[0]}
    parts = [key for key in ("difference", "lost", "gained", "reordered") if key in queries[0]]
    has_texts = any(query["text"] for query in queries)
    rows = [
        [query["query"], *(query[key] for key in plain), *(signed(query[key]) for key in parts)]
        + [shown(query["text"] or "-", 50)] * has_texts
        for query in queries
    ]
    heading = "The largest losses:" if len(names) == 2 else "The worst queries:"
    return [heading, Table(["query", *plain.values(), *parts, *["text"] * has_texts], rows)]


def _difference(summary: Json) -> list[Table | str]:
    (baseline, run), difference = (each["run"] for each in summary["runs"]), summary["difference"]
    way = (
        "equal to" if abs(difference) <= NOISE else f"{size_text(difference)} {'above' if difference > 0 else 'below'}"
    )
    tally = f"higher on {counted(summary['higher'], 'query', 'queries')}, lower on {summary['lower']:,}"
    sections: list[Table | str] = [
        f"{run} is {way} {baseline} on {summary['measure']}: {tally} and equal on {summary['equal']:,}."
    ]
    if changes := summary["changes"]:
        rows = [[kind, each["documents"], signed(each["part"])] for kind, each in changes.items()]
        rows.append(["all", sum(each["documents"] for each in changes.values()), signed(difference)])
        place = f"the top {summary['cutoff']:,}" if summary["cutoff"] else "the ranking"
        sections += [
            Table([f"{unit_of(summary)}s", "number", "part of the difference"], rows),
            f"Lost ones left {place}, and gained ones entered it. Reordered ones stayed, and count for more or less.",
        ]
    return sections


def _reranking(summary: Json) -> list[Table | str]:
    (run,), label, found = summary["runs"], summary["measure"], summary["reranking"]
    scored = f"{run['run']} has {label} {run['value']:z.4f} over {counted(summary['query_count'], 'query', 'queries')}"
    if found is None:
        what = "chunks, which may share answers," if summary["match"] != "id" else f"documents for {label}"
        return [f"{scored}.", f"No order of {what} is sure to be best, so there is no value of a perfect reranking."]
    order, retrieval, deepest = found["lost_to_order"], found["lost_to_retrieval"], found["depths"][-1]["depth"]
    rows: list[list[Cell]] = [["as it is", run["value"]]]
    rows += [[f"first {each['depth']:,} reranked perfectly", each["value"]] for each in found["depths"]]
    verdict = ", which is ideal."
    if max(order, retrieval) > NOISE:
        cause = "order" if order > retrieval + NOISE else "retrieval" if retrieval > order + NOISE else None
        verdict = (
            f". It loses {f'more to {cause}' if cause else 'as much to order as to retrieval'}: a perfect reranking of "
            f"its first {deepest:,} would gain {order:z.4f}, and better documents {retrieval:z.4f} more."
        )
    return [scored + verdict, Table(["ranking", label], [*rows, ["ideal", found["ideal"]]])]
