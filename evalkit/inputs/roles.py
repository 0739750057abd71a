"""Which column of a table is which. Names match whatever their letter case, spaces and punctuation."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from evalkit.core.errors import InputError, samples, shown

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
    "score": (
        "score",
        "sim similarity rsv prediction predicted_score retrieval_score relevance_score",
        "scores similarities retrieval_scores retrieved_scores",
    ),
    "distance": ("distance dist distances",),
    "rank": ("rank", "ranking position pos ranks"),
    "grade": (
        "relevance rel label grade judgment judgement relevancy relevant relevance_grade labels grades",
        "rating ratings is_relevant relevances relevance_labels relevance_grades judgments",
        "score",
    ),
    "iteration": ("iteration iter q0",),
    "subtopic": ("subtopic_id subtopic",),
    "tag": ("run_id run_name run_tag tag run system system_id system_name ranker retriever algorithm",),
    # The name of a system, or else of each document.
    "loose_tag": ("name model model_name method",),
    "id": ("id",),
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
    "click": ("clicked is_click is_clicked", "click clicks"),
    "participant": ("participant_id participant", "subject_id subject user_id user"),
    "task": ("task_id task", "topic_id topic query_id qid query"),
    "system": ("system system_id", "condition variant interface"),
    "rating": ("rating", "score"),
    "assessor": ("assessor_id assessor annotator_id annotator rater_id rater judge_id judge worker_id worker",),
}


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
    for tier in ROLES[role]:
        keys = set(map(key, tier.split()))
        found = [name for name in names if key(name) in keys]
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


class Roles(NamedTuple):
    """The columns of a run or qrels. `meaning` says whether a run's values are `score`s, `distance`s or `unnamed`.

    `tags` are the columns that may name a run's system.
    """

    query: str
    doc: str
    value: str | None = None
    rank: str | None = None
    group: str | None = None
    meaning: str = "score"
    subgroup: str | None = None
    tags: tuple[str, ...] = ()


Sample = Sequence[Sequence[str]]
_OWN_LISTS = {"run": "retrieved", "qrels": "relevant"}
# For a role that no column has.
_NONE, _OPTIONAL = "none", ("tag", "grade")


def header_names(chosen: Mapping[str, str]) -> list[str]:
    """The names that show a row to be the header of a run or qrels."""
    named = [name for name in chosen.values() if not name.isdecimal() and name != _NONE]
    return [*usual_names("query", "doc", *_OWN_LISTS.values(), "score", "distance", "rank", "grade"), *named]


def has_role_names(keys: Collection[object], chosen: Mapping[str, str]) -> bool:
    """Whether the keys of a dict are the names of columns rather than queries."""
    if not 2 <= len(keys) <= 30:
        return False
    found = {key(name) for name in keys if isinstance(name, str) and name}
    return all(key(chosen.get(role, "")) in found or not found.isdisjoint(_keys_of(role)) for role in ("doc", "query"))


@cache
def _keys_of(role: str) -> set[str]:
    return set(map(key, usual_names(role, *_OWN_LISTS.values()) if role == "doc" else usual_names(role)))


def named_roles(
    names: Sequence[str],
    kind: str,
    chosen: Mapping[str, str],
    source: str,
    within_query: bool = False,
    holds_lists: Callable[[str], bool] = lambda _: False,
    needs_grade: bool = True,
) -> Roles:
    """From the header of a `run` or of `qrels`, or the keys of one query's records, and what the user has `chosen`."""
    option, is_ungraded = f"--{kind}-columns", chosen.get("grade") == _NONE
    if chosen and any(names_lists(name) and holds_lists(name) for name in names):
        # What the table lacks may be a key of the records in its lists.
        chosen = {role: name for role, name in chosen.items() if not is_inner_choice(role, name, names)}
    found = _chosen(names, chosen, source)
    free = [name for name in names if name not in found.values()]

    def find(role: str, usual: str = "") -> str | None:
        return found.get(role) or find_column(free, usual or role, source, f"{option} {role}=COLUMN")

    def require(role: str, *usual: str) -> str:
        return found.get(role) or require_column(free, usual or role, source, f"{option} {role}=COLUMN")

    query, own = "" if within_query else require("query"), _OWN_LISTS[kind]
    if "doc" not in found and (lists := list(filter(holds_lists, _among(free, ROLES[own][:-1])))):
        found["doc"] = require_column(lists, own, source, f"{option} doc=COLUMN")
    doc = require("doc", "doc", "id" if within_query else own)
    free = [name for name in free if name and name not in (query, doc)]
    # Rows have an order of their own only if no other column could be the number that is missing.
    others = [] if (within_query and kind == "run") or names_lists(doc) else free
    if holds_lists(doc):
        free, others = _beside_lists(doc, free, kind, holds_lists)
        others = [] if "doc" in chosen else others
    if kind == "qrels":
        grade = None if is_ungraded else find("grade")
        if needs_grade and not (grade or is_ungraded):
            _refuse_unnamed_grades(others, doc, source, holds_lists(doc))
        if "grade" not in found and key(grade or "") == "score" and any(key(name) == "rank" for name in free):
            raise InputError(f"{source}: has ranks and scores, like a run; if it is qrels, use {option} grade=COLUMN")
        return Roles(query, doc, grade, group=find("subtopic") or find("subtopic", "iteration"))
    # A user who names the rank alone means it to decide.
    score = None if "rank" in found and "score" not in found else find("score")
    distance = None if score or "rank" in found else find("score", "distance")
    rank = find("rank")
    if others and not (score or distance or rank):
        require("score")
    tags = _tags(_among(free, ROLES["tag"] + ROLES["loose_tag"]), found, chosen)
    return Roles(query, doc, score or distance, rank, meaning="distance" if distance else "score", tags=tags)


def _refuse_unnamed_grades(others: Sequence[str], doc: str, source: str, is_listed: bool) -> None:
    """With no grades every document is relevant, which is wrong if one of the other columns holds them."""
    texts = _among(others, ROLES["time"] + ROLES["title"] + ROLES["text"] + ROLES["query_text"])
    if doubtful := [name for name in others if name not in texts]:
        fix = "call one relevance, or name it with --qrels-columns grade=COLUMN"
        fix += "; doc=COLUMN names a list of the relevant documents" if is_listed else ""
        raise InputError(
            f"{source}: no grade column among {_listed(doubtful)}; {fix}; "
            f"grade=none says that all documents in {shown(doc)} are relevant"
        )


def lists_relevant(column: str) -> bool:
    return bool(_among([column], ROLES["relevant"]))


def is_inner_choice(role: str, column: str, outer: Iterable[str]) -> bool:
    """Whether a chosen column can only be a key of each document's record, given the columns around the records."""
    return role not in ("query", "tag") and not column.isdecimal() and key(column) not in map(key, outer)


def names_lists(column: str) -> bool:
    return bool(_among([column], ROLES["doc"][-3:] + ROLES["retrieved"] + ROLES["relevant"]))


def may_name_documents(column: str) -> bool:
    """Whether a tag column could as well hold each document's name."""
    return bool(_among([column], ROLES["loose_tag"]))


def _beside_lists(
    doc: str, others: list[str], kind: str, holds_lists: Callable[[str], bool]
) -> tuple[list[str], list[str]]:
    """Of the columns beside lists of documents: where to seek their numbers, and those that may hold them unnamed.

    A log has much else, such as the answer's own `score`, or the retrieved documents beside the relevant ones.
    """
    numbers = list(filter(holds_lists, _among(others, ROLES["score"] + ROLES["distance"] + ROLES["rank"])))
    if kind == "run":
        return numbers, []
    if not lists_relevant(doc):
        return others, list(filter(holds_lists, others))  # A run's scores, perhaps, or what really is relevant.
    if any(names_lists(name) and holds_lists(name) for name in others):
        return list(filter(holds_lists, _among(others, ROLES["grade"][:-1]))), []
    return others, numbers


def _among(names: Iterable[str], tiers: Iterable[str]) -> list[str]:
    keys = set(map(key, " ".join(tiers).split()))
    return [name for name in names if key(name) in keys]


def _tags(usual: Iterable[str], found: Mapping[str, str], chosen: Mapping[str, str]) -> tuple[str, ...]:
    return (found["tag"],) if "tag" in found else () if "tag" in chosen else tuple(usual)


def positional_roles(
    names: Sequence[str], sample: Sample, kind: str, chosen: Mapping[str, str], source: str, grouped: bool = False
) -> Roles:
    """From the first rows of a `run` or of `qrels` with no header. Five `grouped` columns are preferences."""
    rows = [row for row in sample if len(row) == len(names)]
    # A separator at the end of each row adds no column.
    width = max((place for row in rows for place, cell in enumerate(row, 1) if cell), default=len(names))
    usual = _usual_positions(width, rows, kind, grouped)
    found = _chosen(names, chosen, source)
    is_tagged = "rank" in usual and usual["score"] == str(width - 1) and str(width) not in found.values()
    tags = _tags([str(width)] * is_tagged, found, chosen)
    found.pop("tag", None)
    if "rank" in found and "score" not in found:
        usual.pop("score", None)
    if chosen.get("grade") == _NONE:
        usual.pop("grade", None)
    positions = {role: name for role, name in usual.items() if name not in found.values()} | found
    if not positions.keys() >= {"query", "doc"} or not (
        len(positions) > 2 or width == 2 or found or (usual and chosen)
    ):
        if kind == "run" and width == 4:
            cause = "has 4 columns like TREC qrels, where a TREC run has 6 (query Q0 document rank score tag)"
        elif kind == "qrels" and width == 6:
            cause = "has 6 columns like a TREC run, where TREC qrels have 4 (query 0 document grade)"
        else:
            cause = f"has {width} columns and no header with known names, starting {shown(' '.join(sample[0]))}"
        example = f"query=1,doc=2,{'score' if kind == 'run' else 'grade'}=3"
        raise InputError(f"{source}: {cause}; or say which is which, as in --{kind}-columns {example}")
    if kind == "qrels" and not chosen and certain_kind(names, sample) == "run":
        raise InputError(
            f"{source}: its third column counts up like a run's ranks; for grades, use --qrels-columns grade=3"
        )
    if not found and "rank" in positions and _has_ranks_for_scores(rows, at := int(positions["rank"]) - 1):
        fix = f"say which is the score, as in --run-columns score={at + 1}"
        raise InputError(f"{source}: column {at + 2} should hold the scores, but counts up like ranks; {fix}")
    is_unnamed = width == 3 and "score" not in found
    value = positions.get("score" if kind == "run" else "grade")
    query, doc, rank, group = positions["query"], positions["doc"], positions.get("rank"), positions.get("subtopic")
    return Roles(query, doc, value, rank, group, "unnamed" if is_unnamed else "score", positions.get("subgroup"), tags)


def certain_kind(names: Sequence[str], sample: Sample | None) -> str | None:
    """`run` or `qrels` if the columns leave no doubt. There is a `sample` where there is no header."""
    if sample is not None:
        if not (rows := [row for row in sample if len(row) == len(names)]):
            return None
        if len(names) == 3:
            return "run" if _holds_ranks(rows, 2) and max(float(row[2]) for row in rows) >= 10 else None
        if len(names) > 3 and _usual_positions(len(names), rows, "run"):
            return "run" if len(names) > 4 or len(rows) >= 10 else None
        return "qrels" if len(names) == 4 else None
    keys = set(map(key, names))
    has_grade, has_rank = (not keys.isdisjoint(map(key, ROLES[role][0].split())) for role in ("grade", "rank"))
    if has_grade and not has_rank and "score" not in keys:
        return "qrels"
    return "run" if has_rank and not has_grade else "qrels" if keys == {"queryid", "corpusid", "score"} else None


def _usual_positions(width: int, rows: Sample, kind: str, grouped: bool = False) -> dict[str, str]:
    roles = ""
    if kind == "qrels":
        roles = {2: "query doc", 3: "query doc grade", 4: "query subtopic doc grade"}.get(width, "")
        roles = "query subtopic subgroup doc grade" if width == 5 and grouped else roles
    elif width in (2, 3, 6):
        roles = {2: "query doc", 3: "query doc score", 6: "query - doc rank score"}[width]
    elif width == 5 and all(row[1].upper() in ("Q0", "0") for row in rows) and _holds_ranks(rows, 3):
        roles = "query - doc rank score"
    elif width in (4, 5) and _is_ranked_second(rows):
        roles = "query doc rank score"
    return {role: str(place) for place, role in enumerate(roles.split(), 1) if role != "-"}


def _is_ranked_second(rows: Sample) -> bool:
    """Whether distinct documents stand second and their ranks third, as ColBERT writes them."""
    if _holds_ranks(rows, 1):
        return False  # Subtopics, or judgment groups.
    return len({(row[0], row[1]) for row in rows}) == len(rows) > len({row[0] for row in rows}) and _holds_ranks(
        rows, 2
    )


def _has_ranks_for_scores(rows: Sample, rank: int) -> bool:
    """Whether the score, which follows the rank, counts up in its place, and by more than chance."""
    if not _holds_ranks(rows, rank + 1) or _holds_ranks(rows, rank):
        return False
    longest = max(int(row[rank + 1]) for row in rows)
    return longest >= (10 if all(row[rank].isdecimal() for row in rows) else 2)


def _holds_ranks(rows: Sample, column: int) -> bool:
    groups = [[row[column] for row in group] for _, group in groupby(rows, lambda row: row[0])]
    return bool(groups) and all(
        cells == [str(rank + (cells[0] == "1")) for rank in range(len(cells))] for cells in groups
    )


def _chosen(names: Sequence[str], chosen: Mapping[str, str], source: str) -> dict[str, str]:
    def column(wanted: str) -> str:
        is_number = wanted not in names and wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names)
        return named_column(names, names[int(wanted) - 1] if is_number else wanted, source)

    found = {role: column(wanted) for role, wanted in chosen.items() if wanted != _NONE or role not in _OPTIONAL}
    if len(set(found.values())) < len(found):
        raise InputError(f"{source}: one column is chosen for two roles")
    return found


def _listed(names: Sequence[str]) -> str:
    return samples(filter(None, names), 20) or "none"
