"""The rankers of `evalkit search`, the features, and how a collection is read."""

from docs.generators._docstrings import described, rules
from docs.generators._markdown import code, table
from evalkit.core.options import declared
from evalkit.inputs.collection_folder import _FILE_NAMES
from evalkit.inputs.column_names import usual_names
from evalkit.retrieval import analyzer, index, index_file, links, models, run_features, searching, weighted
from evalkit.retrieval.collections import (
    collection,
    documents,
    numeric_fields,
    queries,
    sources,
    tabbed,
    trec_documents,
)
from evalkit.retrieval.features import _TextFeatures
from evalkit.retrieval.options import RankerSettings
from evalkit.retrieval.rankers import RANKERS, settings_of

MODELS = {"bm25": models.BM25, "ql": models.QueryLikelihood, "tfidf": models.Cosine}
COLUMNS = {
    "A document's id": "document_id",
    "Its title": "title",
    "Its body": "text",
    "A query's id": "query_id",
    "Its text": "query_text",
    "A link's start": "source",
    "Its end": "target",
}


def setting_row(name, grid):
    option = declared(RankerSettings)[name]
    default = "" if option.default is None else str(option.default)
    return f"`{name}`", default, option.help, ", ".join(map(str, grid.get(name, ())))


def ranker(name, kind):
    rows = [setting_row(setting, kind.grid) for setting in settings_of(name)]
    settings = table(["Setting", "Default", "Meaning", "Values that `tune` tries"], rows) if rows else ""
    return [f"### {name}", described(kind.expansion or (weighted if kind.settings else MODELS[name])), settings]


def generated():
    elements = trec_documents._COLUMN_OF
    parts = [
        "## Rankers",
        *(part for name, kind in RANKERS.items() for part in ranker(name, kind)),
        "## Feedback from judgments",
        rules(searching._given_feedback),
        "## Words",
        rules(analyzer.Analyzer),
        "## Features",
        *map(described, (_TextFeatures, numeric_fields, links.link_scores, run_features.run_columns)),
        "## Collections",
        described(collection._folder_parts),
        "In a folder of your own, each file has one of these names and a suffix such as `.jsonl`, `.xml` or `.tsv.gz`.",
        table(["Part", "Names"], [(part, code(names.split("|"))) for part, names in _FILE_NAMES.items()]),
        "Columns are found by these names, in any letter case. Links with no header are a source and then a target.",
        table(["Column", "Names"], [(title, code(usual_names(role))) for title, role in COLUMNS.items()]),
        rules(documents, sources.id_column, tabbed, sources.check_ids, queries.read_queries),
        "### TREC documents",
        rules(trec_documents),
        table(
            ["Field", "Elements"],
            [
                (f"`{name}`", code(tag.upper() for tag in elements if elements[tag] == name))
                for name in ("title", "text")
            ],
        ),
        "## The index",
        rules(index_file.save_index),
        f"An index holds up to {index.MAX_DOCUMENTS:,} documents. It is whole in memory until it is saved.",
    ]
    return "\n\n".join(filter(None, parts))
