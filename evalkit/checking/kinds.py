"""The kinds of problem that a check reports, each with what it means."""

MOST_UNJUDGED = 0.1
UNJUDGED_CUTOFFS = (10, 100)
# Ids are compared loosely in Python, so only at the top of the first queries.
LOOSE_QUERIES, LOOSE_DEPTH = 200, 100
CROSS_CHECK_TOLERANCE = 1e-9

ERRORS = {
    "malformed": "A line has the wrong number of columns, an empty id or a bad number, or it is not UTF-8 text. "
    "Damage that hides the rows after it, such as an open quote or broken JSON by query, ends the reading.",
    "duplicate": "A query retrieves a document twice. With `--duplicates best` this is only a warning.",
    "direction": "The run's numbers may be ranks or distances, and not scores.",
    "systems": "A query has the rankings of several systems.",
    "failed": "The run says that the call for a query failed, and `--failed` does not say what to do about it.",
    "conflict": "The qrels give one document two different grades.",
    "no-shared-query": "No query id is in both the run and the qrels.",
    "no-judged-document": "None of the retrieved documents is judged.",
    "unscorable": "Scoring is refused for another reason, such as qrels in which nothing is relevant.",
    "missing-topic": "The run has no results for one of the `--topics`.",
    "unknown-topic": "The run has a query that is not among the `--topics`.",
    "too-deep": "A query has more documents than `--max-depth` allows.",
    "unknown-document": "A document is not among the `--docids`.",
    "cross-check": f"pytrec_eval's value for a query differs by more than {CROSS_CHECK_TOLERANCE:g}. This is only a "
    "warning if the difference disappears with float32 scores and ties ordered by id, as pytrec_eval has them.",
}
WARNINGS = {
    "rank-order": "A later rank has a better score than an earlier one. This is listed once for each query.",
    "ties": "Some documents of one query have equal scores.",
    "tags": "The run has several tags, although each query has only one ranking.",
    "repeated-judgment": "The qrels give a document the same grade twice.",
    "missing-query": "A judged query has no results in the run.",
    "unjudged-query": "A query of the run has no judgments.",
    "id-spelling": "An unjudged id differs from a judged one only in letter case, leading zeros, quotes, a final `.0` "
    f"or Unicode form. Such ids are sought in the top {LOOSE_DEPTH} of the first {LOOSE_QUERIES} queries.",
    "unjudged": f"More than {MOST_UNJUDGED:.0%} of the top {UNJUDGED_CUTOFFS[0]} documents are unjudged. This is not "
    "reported for qrels that list only relevant documents.",
}
