"""Other tools' JSON. Each is a row of paths, as `--run-columns` or `--qrels-columns` would give them."""

from collections.abc import Mapping
from typing import NamedTuple

from evalkit.core.errors import InputError, samples
from evalkit.core.options import hint
from evalkit.inputs.table import InputTable


class Export(NamedTuple):
    """It fits a table that has the paths of its `query` and `doc`, at the top or within one column.

    Attributes:
        columns: `role=path` with commas between. A role that is left out goes by its usual names.
        is_in_order: the tool lists each ranking best first, whatever its scores do.
        marker: a key that stands beside subsets and their splits. `{0}` is then the path of the only split.
        errors: the paths at which a response says that it failed, or is not whole.
    """

    name: str
    kind: str
    columns: str
    is_in_order: bool = False
    marker: str = ""
    errors: tuple[str, ...] = ()

    def paths(self, split: str = "") -> dict[str, str]:
        return {role: path.format(split) for role, _, path in (each.partition("=") for each in self.columns.split(","))}


def _rated_ranking_evaluator(group: str, query: str) -> list[Export]:
    """Its documents are `{id: {"gain": grade}}`, or `{grade: [id, ...]}`."""
    docs = f"{group}.relevant_documents"
    forms = [f"doc={docs},grade={docs}.*.{key}" for key in ("gain", "rating")] + [f"doc={docs}.*,grade={docs}"]
    return [Export("rre", "qrels", f"query={group}.{query},{form}") for form in forms]


_OPENSEARCH = "query={0}.query,doc={0}.ratings.docId,grade={0}.ratings.rating"

# The key that `evalkit run` writes on each line, with the version of its format. Its lists are in order.
OWN_RUN = "evalkit_run"

EXPORTS = [
    Export(
        "elasticsearch",
        "run",
        "doc=hits.hits._id,score=hits.hits._score",
        is_in_order=True,
        errors=("error", "timed_out", "_shards.failed"),
    ),
    Export("mteb", "run", "query={0},doc={0}.*,score={0}.*.*", marker="mteb_model_meta"),
    Export("dpr", "run", "doc=contexts.docid,score=contexts.score", is_in_order=True),
    Export("dpr", "run", "doc=ctxs.id,score=ctxs.score", is_in_order=True),
    Export("rankllm", "run", "query=query.qid,doc=candidates.docid,score=candidates.score", is_in_order=True),
    Export("quepid", "qrels", "query=queries.query_text,doc=queries.ratings.doc_id,grade=queries.ratings.rating"),
    Export("quepid", "qrels", "query=queries.query_text,doc=queries.ratings,grade=queries.ratings.*"),
    Export("quepid", "qrels", "query=queries.query,doc=queries.ratings,grade=queries.ratings.*"),
    Export("opensearch", "qrels", _OPENSEARCH.format("judgmentRatings")),
    Export("opensearch", "qrels", _OPENSEARCH.format("hits.hits._source.judgmentRatings")),
    *_rated_ranking_evaluator("queries", "placeholders.$query"),
    *(
        export
        for group in ("topics.query_groups", "query_groups")
        for query in ("queries.placeholders.$query", "name")
        for export in _rated_ranking_evaluator(group, query)
    ),
]
# Keys that show an object to be one of these, and not queries with their documents.
TOP_KEYS = {each.marker or each.paths()["query"].partition(".")[0] for each in EXPORTS if "query" in each.paths()}


def find_export(table: InputTable, kind: str, chosen: Mapping[str, str]) -> tuple[Export, dict[str, str]] | None:
    """The tool whose JSON this is, if any, and the path of each role."""
    holders = [name for name in table.names if name and table.holds_lists(name)]
    has_top_key = any(name.partition(".")[0] in TOP_KEYS for name in table.names)
    exports = (each for each in EXPORTS if has_top_key or "query=" not in each.columns)
    for export in (each for each in exports if kind in (each.kind, "either") and holders):
        if export.marker in table.names and export.marker:
            splits = [f"{name}.{split}" for name in holders if name != export.marker for split in table.keys_at(name)]
            if len(splits) != 1 and "query" not in chosen:
                fix = f"choose one, as in {hint('run_columns', 'query=' + (splits or ['SUBSET.SPLIT'])[0])}"
                raise InputError(f"{table.name}: has the predictions of {samples(splits) or 'no split'}; {fix}")
            return export, export.paths(chosen.get("query") or splits[0])
        within = ["", *(f"{name}." for name in holders if "query=" not in export.columns)] * (not export.marker)
        for prefix in within:
            paths = {role: prefix + path for role, path in export.paths().items()}
            if all(table.has(path) for role, path in paths.items() if role != "score"):
                return export, paths
    return None
