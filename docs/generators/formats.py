"""How runs and qrels are read and written, from the modules that do it."""

from importlib import import_module
from itertools import groupby

from docs.generators._docstrings import first_paragraph, prose_of
from docs.generators._markdown import code, table
from evalkit.core.discovery import module_names
from evalkit.core.errors import joined
from evalkit.core.ids import MAX_ID_BYTES
from evalkit.inputs import files, formats, header, lines, numbers, system_vetoes, text_fields, vetoes
from evalkit.inputs.column_names import ROLES
from evalkit.inputs.exports import EXPORTS
from evalkit.inputs.formats import _json_members, csv, jsonl
from evalkit.inputs.roles import by_name, by_place, chosen
from evalkit.inputs.rows import call_log, table_run

# What a column holds, the role that options call it by, and its entries in ROLES.
COLUMNS = [
    ("The query's id", "query", "query"),
    ("The document's id, or a list of ids", "doc", "doc"),
    ("A list of retrieved documents", "doc", "retrieved"),
    ("A list of relevant documents", "doc", "relevant"),
    ("The score, of which the highest is best", "score", "score"),
    ("A distance, of which the lowest is best", "score", "distance"),
    ("The rank", "rank", "rank"),
    ("The grade", "grade", "grade"),
    ("The system's name", "tag", "tag loose_tag"),
    ("The subtopic or judgment group", "subtopic", "subtopic iteration"),
    ("The mark of a model's label", "judged_by", "judged_by"),
    ("The stratum of a sample", "stratum", "stratum"),
    ("Where a span starts", "start", "start"),
    ("Where a span ends", "end", "end"),
    ("The first page", "first_page", "first_page page"),
    ("The last page", "last_page", "last_page page"),
    ("A chunk's or an answer's text", "text", "chunk_text"),
    ("A list of retrieved texts", "text", "retrieved_texts"),
    ("A list of relevant texts", "text", "relevant_texts"),
    ("The document's title", "title", "title"),
    ("The time that the query took", "latency", "latency"),
    ("Whether the query failed", "error", "error"),
]
REFUSALS = {
    "A run that is upside down": [vetoes._direction],
    "Ranks or scores": [vetoes.judge_run, vetoes._misplaced_ranks, vetoes._odd_ranks],
    "Numbers that are not grades": [vetoes.veto_timestamps, table_run.reads_as_ranks],
    "Grades under an unknown name": [by_name.NamedColumns._refuse_unnamed_grades],
    "An unknown header": [by_place._refuse_unknown_header],
    "Several systems in one run": [system_vetoes.judge_tags],
    "An id that may not be whole": [vetoes.veto_unread_parts],
    "The qrels in the place of the run": [vetoes.veto_swapped],
    "One table on both sides": [vetoes.may_be_one_table],
}
LIMITS = {
    "An id": f"{MAX_ID_BYTES >> 10} KiB",
    "A line of TREC text": f"{text_fields.MAX_LINE_BYTES >> 10} KiB",
    "A row of CSV or JSON Lines": f"{lines.MAX_ROW_BYTES >> 20} MiB",
    "The columns of a CSV file": f"{csv.MAX_COLUMNS:,}",
    "The keys of JSON Lines": f"{jsonl.MAX_KEYS:,}",
    "One query in JSON by query": f"{_json_members.MAX_QUERY_CHARACTERS:,} characters",
    "The nesting of JSON": "Python's recursion limit, about 1,000 levels",
    "A file, decompressed": f"{files.MAX_INPUT_BYTES >> 30} GiB",
    "The expansion of a compressed or Parquet file": f"{files.MAX_EXPANSION} times the bytes read, "
    f"or {files._FREE_EXPANSION_BYTES >> 20} MiB if that is more",
}


def format_entry(name):
    module = import_module(f"{formats.__name__}.{name}")
    suffixes = [f"`{suffix}`" for suffix in getattr(module, "SUFFIXES", ())]
    by_suffix = f", and so does the suffix {joined(suffixes, 'or')}" if suffixes else ""
    written = f"`--to {name}` writes it{by_suffix}." if hasattr(module, "write") else "`convert` does not write it."
    return [f"### {name}", prose_of(module), written]


def column_row(meaning, role, entries):
    groups = (code(names.split()) for entry in entries.split() for names in ROLES[entry])
    return meaning, f"`{role}`", "; then ".join(groups)


def export_row(export):
    paths = export.columns.format("SUBSET.SPLIT").replace(",", ", ")
    return export.name, export.kind + ", ranked as listed" * export.is_in_order, f"`{paths}`"


def generated():
    names = sorted(module_names(formats.__name__), key=lambda name: name != "trec")
    first_layouts = [next(layouts) for _, layouts in groupby(EXPORTS, lambda export: export.name)]
    parts = ["## Formats", *(part for name in names for part in format_entry(name))]
    parts += [
        "## Other tools' JSON",
        "These files are recognised by their keys. A run that is ranked as listed keeps its order even where scores "
        "tie. Responses of Elasticsearch and OpenSearch must be saved as `{query: response}`, or each with a "
        "`query_id`. `rre` is the Rated Ranking Evaluator.",
        table(["Tool", "Holds", "Paths that are read, in its first layout"], map(export_row, first_layouts)),
        "## Column names",
        prose_of(by_name),
        table(["The column holds", "Role", "Names"], [column_row(*each) for each in COLUMNS]),
    ]
    for title, module in {
        "Choosing columns": chosen,
        "Files with no header": by_place,
        "Separators and headers": header,
        "Numbers": numbers,
        "Latency and failures": call_log,
    }.items():
        parts += [f"## {title}", prose_of(module)]
    parts += ["## Refusals", "Each rule sees every row, and holds for files, Python objects, the server and Spark."]
    parts += [f"**{title}.** {' '.join(map(first_paragraph, rules))}" for title, rules in REFUSALS.items()]
    parts += [
        "## Limits",
        "Past a limit, reading stops with a `LimitError`, or on the command line with exit status 2.",
        table(["What", "Limit"], LIMITS.items()),
    ]
    return "\n\n".join(parts)
