"""The usual names of columns, for every reader. Names match whatever their letter case, spaces and punctuation."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from evalkit.core.errors import InputError, samples, shown

# The column in which a sample sheet carries its design.
SAMPLE_DESIGN = "evalkit_sample"

# Each role's usual names, in tiers: the first tier that a table has decides. PyTerrier's results have both `qid` and
# the text as `query`, and both `docno` and the index's own number as `docid`.
ROLES: dict[str, tuple[str, ...]] = {
    "query": (
        "query_id qid q_id topic_id question_id query_no topic_no query_number topic_number",
        "topic query question",
        "search_term search_query user_input",
        "user_id userid uid user",
    ),
    "doc": (
        "docno document_no document_number",
        "doc_id document_id corpus_id did d_id",
        "pid passage_id item_id iid product_id",
        "doc document passage item product",
        "movie_id",
        # A row per query, with its documents as a list.
        "doc_ids docnos document_ids pids passage_ids item_ids product_ids",
        "ids",
        "docs documents passages items products",
    ),
    # Lists that belong to one side only. A log may have both, and all but the last tier go before any other name.
    "retrieved": (
        "retrieved_ids retrieved_doc_ids retrieved_context_ids recommended_ids recommended_item_ids predicted_ids",
        "retrieved retrieved_docs retrieved_documents recommendations recommended recommended_items ranked_docs",
        "hits results",
    ),
    "relevant": (
        "relevant_ids relevant_doc_ids relevant_item_ids reference_context_ids expected_ids gold_ids positive_ids",
        "relevant_docs relevant_documents relevant_items ground_truth positives",
        "relevant",
    ),
    # Lists of texts, as ragas and DeepEval have them.
    "retrieved_texts": (
        "retrieved_contexts retrieval_context retrieved_texts retrieved_chunks",
        "contexts chunks texts",
    ),
    "relevant_texts": (
        "reference_contexts ground_truth_contexts gold_contexts expected_contexts reference_texts relevant_texts",
        "relevant_contexts relevant_chunks references excerpts spans",
    ),
    "chunk_text": ("text page_content chunk_text", "content contents context excerpt snippet evidence"),
    "start": ("start start_index start_char start_char_idx start_offset char_start starts",),
    "end": ("end end_index end_char end_char_idx end_offset char_end ends",),
    "first_page": ("first_page start_page page_start from_page page_from",),
    "last_page": ("last_page end_page page_end to_page page_to",),
    "page": ("page page_no page_num page_number page_label",),
    "latency": (
        "latency_ms elapsed_ms duration_ms took_ms time_ms response_time_ms query_time_ms search_time_ms",
        "latency_s latency_sec latency_secs latency_seconds elapsed_s elapsed_seconds latency_us latency_ns",
        "latency took qtime",
        "elapsed response_time",
    ),
    "error": ("error errors error_message exception failed timed_out",),
    "score": (
        "score",
        "sim similarity rsv prediction predicted_score retrieval_score relevance_score",
        "scores similarities retrieval_scores retrieved_scores",
    ),
    "distance": ("distance dist distances",),
    "rank": ("rank", "ranking position pos doc_position ranks"),
    "grade": (
        "relevance rel label grade judgment judgement relevancy relevant relevance_grade labels grades",
        "rating ratings is_relevant relevances relevance_labels relevance_grades judgments",
        "score",
    ),
    "iteration": ("iteration iter q0",),
    "judged_by": ("judged_by",),
    "stratum": ("stratum",),
    "subtopic": ("subtopic_id subtopic",),
    "tag": ("run_id run_name run_tag tag run system system_id system_name ranker retriever algorithm",),
    # The name of a system, or else of each document.
    "loose_tag": ("name model model_name method",),
    # What may tell apart the rankings of one user, or the rows of one document.
    "occasion": ("session_id request_id search_id impression_id query_text",),
    "part": (
        "page page_no page_num page_number page_label",
        "section",
        "paragraph",
        "sentence",
        "chunk chunk_id chunk_index passage_id pid",
    ),
    "id": ("id",),
    "chunk_id": ("chunk_id",),
    # What only a live system's response has: the list of results, what wraps it, and whether the call went well.
    "result_list": ("matches points nodes source_nodes source_documents children context",),
    "wrapper": ("data result response root output value",),
    "status": ("success ok status",),
    # The next three are matched as they are spelled. Where a result keeps the fields of its document:
    "document_fields": ("metadata meta _source fields payload document node entity properties",),
    # Vespa's and Azure's.
    "engine_score": ("relevance @search.score",),
    # The marks of a result of LangChain, Qdrant or Vespa, whose own id is the store's and not the document's.
    "store_record": ("page_content payload relevance",),
    "asked_text": ("query query_text question user_input search_term search_query",),
    "title": ("title",),
    "text": ("text", "contents content body", "abstract passage document description"),
    "query_text": ("text query_text", "query question", "title", "description"),
    # In a table of documents or of queries, where a column called `document` or `query` is more likely the text.
    "document_id": (
        "docno document_no document_number",
        "doc_id document_id corpus_id did d_id",
        "id",
        "pid passage_id item_id iid product_id",
        "doc document passage item product key",
    ),
    "query_id": (
        "query_id qid q_id topic_id question_id query_no topic_no query_number topic_number",
        "id",
        "num number topic",
        "query",
        "question",
    ),
    # The id of a table that has none of those, if it is the first column.
    "first_id": ("name url file filename path isbn doi sku slug movie_id",),
    "source": ("source source_id src from from_id citing",),
    "target": ("target target_id dst dest destination to to_id cited",),
    "label": ("label", "class", "target", "category relevant relevance rel"),
    "group": ("group", "category segment slice type class"),
    "weight": ("weight", "frequency freq count traffic impressions", "searches monthly_searches sessions volume share"),
    "unit": ("user_id uid visitor_id customer_id", "user visitor"),
    "time": ("timestamp event_timestamp event_time datetime ts", "date event_date", "day", "time"),
    "impression": ("impression_id impression", "search_id request_id serp_id"),
    "list": ("list_id list",),
    "team": ("team",),
    "roster_team": (
        "team_name team teams",
        "group_name group groups",
        "team_id team_no team_number group_id group_no group_number",
    ),
    # What else a roster's header may have. Two people can share a name, so these never stand for a team unasked.
    "member": (
        "name names full_name first_name last_name student students participant participants member members email",
    ),
    "run_team": ("team team_id team_name", "group group_id participant pid organisation organization"),
    "click": ("clicked is_click is_clicked", "click clicks"),
    "participant": ("participant_id participant", "subject_id subject user_id user"),
    "task": ("task_id task", "topic_id topic query_id qid query"),
    "system": ("system system_id", "condition variant interface"),
    "rating": ("rating", "score"),
    "assessor": ("assessor_id assessor annotator_id annotator rater_id rater judge_id judge worker_id worker",),
}

# A name of the first tier settles its role. A later one may have rivals.
STRONG, WEAK = slice(1), slice(1, None)


@lru_cache(1 << 12)
def key(name: str) -> str:
    """What is compared of a name: `Query ID`, `query-id` and `queryId` are one."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def usual_names(*roles: str) -> list[str]:
    return [name for role in roles for tier in ROLES[role] for name in tier.split()]


def names_an_id(name: str) -> bool:
    """Whether a name ends in the word for an id, as `sample_id`, `PassengerId` and `No.` do and `acid` does not."""
    return bool(re.search(r"((^|[\W_])(?i:id|no\.?|#)|[a-z](Id|ID|No))$", name))


def named_column(names: Sequence[str], wanted: str, source: str) -> str:
    """The column that a user means by `wanted`: the one so named, or else the only one spelled much like it."""
    found = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted)]
    if len(found) > 1:
        raise InputError(f"{source}: more than one column is called {shown(wanted)}")
    if not found:
        raise InputError(f"{source}: no column is called {shown(wanted)}; the columns are {_listed(names)}")
    return found[0]


def find_column(names: Sequence[str], role: str, source: str, option: str = "") -> str | None:
    """The column with one of the role's usual names, if any. `option` is how a user chooses between two."""
    for tier in range(len(ROLES[role])):
        found = among(names, role, tiers=slice(tier, tier + 1))
        if len(found) > 1:
            fix = f"choose with {option}" if option else "rename or remove one"
            raise InputError(f"{source}: {' and '.join(map(shown, found))} could each be the {role} column; {fix}")
        if found:
            return found[0]
    return None


def require_column(names: Sequence[str], roles: str | Iterable[str], source: str, option: str = "") -> str:
    """The column of the first of `roles` that has one."""
    roles = [roles] if isinstance(roles, str) else list(roles)
    for role in roles:
        if (found := find_column(names, role, source, option)) is not None:
            return found
    fix = f"call one {'doc_id' if roles[0] == 'doc' else usual_names(roles[0])[0]}" + (
        f", or name it with {option}" if option else ""
    )
    raise InputError(f"{source}: no {roles[0].replace('_', ' ')} column among {_listed(names)}; {fix}")


def among(names: Iterable[str], *roles: str, tiers: slice = slice(None)) -> list[str]:
    """Those of the names that are usual for any of the roles."""
    keys = _keys(roles, tiers.start, tiers.stop)
    return [name for name in names if key(name) in keys]


@cache
def _keys(roles: tuple[str, ...], start: int | None, stop: int | None) -> set[str]:
    return {key(name) for role in roles for tier in ROLES[role][start:stop] for name in tier.split()}


def _listed(names: Sequence[str]) -> str:
    return samples(filter(None, names), 20) or "none"
