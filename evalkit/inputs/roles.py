"""Which columns of a table hold a run or qrels: by the user's choice, by another tool's paths, by name or by place."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, counted, joined, samples, shown
from evalkit.core.model_marks import MARK_START
from evalkit.core.options import hint
from evalkit.core.origin import Origin
from evalkit.inputs import nested
from evalkit.inputs.column_names import (
    SAMPLE_DESIGN,
    among,
    find_column,
    key,
    named_column,
    require_column,
    usual_names,
)
from evalkit.inputs.detail_roles import OF_CALLS, OF_ROWS, TEXT_LISTS, Details, explained, find_details, holds_texts
from evalkit.inputs.exports import EXPORTS, OWN_RUN, TOP_KEYS, Export
from evalkit.inputs.numbers import holds_numbers
from evalkit.inputs.python_values import to_column
from evalkit.inputs.table import InputTable
from evalkit.inputs.vetoes import Claim

# What stands second in a line of TREC text.
MARKS = ("Q0", "q0", "0")
_OWN_LISTS = {"run": "retrieved", "qrels": "relevant"}
_LISTS = (*_OWN_LISTS.values(), *TEXT_LISTS.values())
_NUMBERS = ("score", "distance", "rank")
_TEXTS = ("time", "title", "text", "query_text", "chunk_text")
# What pandas calls an index that it saved, and read back.
_INDEX_NAMES = ("", "Unnamed: 0", "index")
_STRONG, _WEAK = slice(1), slice(1, None)
_LISTING = re.compile(r"^\[|[,;|\s]")
_LISTED_TEXTS = re.compile(r"""^\[\s*['"{]""")
_PLACES = {
    "run": {2: "query doc", 3: "query doc score", 4: "query doc rank score", 5: "query doc rank score tag"},
    "qrels": {2: "query doc", 3: "query doc grade", 4: "query subtopic doc grade"},
}


class Roles(NamedTuple):
    """Columns or dotted paths. An id may be made of several.

    Attributes:
        value: the grades, or what `claim` says a run's numbers are.
        tags: the columns that may name a run's system.
        distance: a column of distances beside the scores.
        may_be_ratings: four columns with no names might also be `user item rating time`.
        is_listed: whether a row lists its documents. If those are records, they stand at `records` and have `keys`.
        spans_at: where a row has one document and lists its spans, the path of their starts.
        judged_by: the column that may mark a row as a model's label.
        stratum: the column that names the part of a pool that a sampled row was drawn from.
    """

    query: tuple[str, ...]
    doc: tuple[str, ...]
    value: str | None = None
    rank: str | None = None
    group: str | None = None
    subgroup: str | None = None
    tags: tuple[str, ...] = ()
    claim: Claim = Claim()
    is_listed: bool = False
    records: str | None = None
    keys: frozenset[str] = frozenset()
    format: str | None = None
    distance: str | None = None
    may_be_ratings: bool = False
    details: Details = Details()
    spans_at: str | None = None
    judged_by: str | None = None
    stratum: str | None = None

    @property
    def has_only_texts(self) -> bool:
        return self.doc == (self.details.rows.get("text"),)

    def ranked_by(self, rank_by: str | None) -> "Roles":
        return self._replace(value=self.distance) if rank_by == "distance" and self.distance else self

    @property
    def paths(self) -> list[str]:
        named = *self.query, *self.doc, self.value, self.rank, self.group, self.subgroup, *self.tags, self.spans_at
        details = *self.details.rows.values(), *self.details.of_calls
        return list(dict.fromkeys(filter(None, [*named, *details, self.judged_by, self.stratum])))

    def origin(self, table: InputTable, kind: str, chosen: Mapping[str, str]) -> Origin:
        number = "grade" if kind == "qrels" else "score"
        named = {"query": "+".join(self.query), "doc": "+".join(self.doc), number: self.value, "rank": self.rank}
        named |= {
            "subtopic": self.group,
            "stratum": self.stratum,
            "tag": "+".join(self.tags),
            "latency": self.details.latency,
        }
        named |= {role: path for role, path in self.details.rows.items() if role in chosen or self._is_reported(role)}
        read = {nested.split_path(table.names, path)[0] for path in (*self.query, *self.doc, self.value or "")}
        unread = [name for name in table.names if name not in read and table.has_header]
        holders = [self.records] if self.records else list(filter(table.holds_lists, unread))
        unread += [path for holder in holders for path in _part_paths(table, holder) if path not in self.doc]
        return Origin(
            self.format or table.format,
            {role: column for role, column in named.items() if column},
            unread=tuple(unread),
            chosen=tuple(role for role, column in chosen.items() if column != "none"),
        )

    def _is_reported(self, role: str) -> bool:
        """A text beside an id, a title and a lone page describe a document, and as a rule change no score."""
        paths = self.details.rows
        is_range = role.endswith("page") and paths["first_page"] != paths["last_page"]
        return role in ("start", "end") or is_range or (role == "text" and self.has_only_texts)


class SampleError(InputError):
    """Refuses a sample sheet wherever whole qrels are needed. What can estimate from it takes its `table`."""

    table: InputTable


def find_roles(table: InputTable, kind: str, chosen: Mapping[str, str], grouped: bool = False) -> Roles:
    """Of a `run` or of `qrels`. Subtopics or judgment groups are kept only if `grouped`."""
    if not table.is_vouched and key(SAMPLE_DESIGN) in map(key, table.names):
        uses = "only score, compare and leaderboard can estimate from it, given as their qrels and with no server"
        error = SampleError(f"{table.name}: is a sample of a pool, which is not complete; {uses}")
        error.table = table
        raise error
    more = {role: column for role, column in chosen.items() if role in (*OF_ROWS, *OF_CALLS)}
    main = {role: column for role, column in chosen.items() if role not in (*more, "judged_by", "stratum")}
    if table.has_header:
        roles = _Names(table, kind, main, more).roles()
    else:
        roles = _by_place(
            table, kind, main, grouped, find_details(table, kind, more, (), (), False) if more else Details()
        )
    if kind == "qrels":
        roles = roles._replace(judged_by=_judged_by(table, roles, chosen.get("judged_by")))
        roles = roles._replace(stratum=_stratum(table, roles, chosen.get("stratum")))
    return roles if grouped or roles.is_listed else roles._replace(group=None, subgroup=None)


def _judged_by(table: InputTable, roles: Roles, chosen: str | None) -> str | None:
    """By its name, or with no header the second of TREC's four."""
    if chosen is not None:
        if chosen != "none" and roles.is_listed:
            raise InputError(f"{table.name}: only a table with a row to each judgment can say who gave it")
        return None if chosen == "none" else named_column(table.names, chosen, table.name)
    if table.has_header:
        return None if roles.is_listed else find_column(table.names, "judged_by", table.name)
    is_trec = table.format == "trec" or any(cell.startswith(MARK_START) for row in table.sample for cell in row[1:2])
    return "2" if roles.group == "2" and not roles.subgroup and is_trec else None


def _stratum(table: InputTable, roles: Roles, chosen: str | None) -> str | None:
    """By its name, or with no header the fourth of NIST's five. What a server stored is read as it was then."""
    if chosen is not None:
        if chosen != "none" and roles.is_listed:
            raise InputError(f"{table.name}: only a table with a row to each judgment can name its stratum")
        return None if chosen == "none" else named_column(table.names, chosen, table.name)
    if table.is_vouched or roles.is_listed:
        return None
    if table.has_header:
        found = find_column(table.names, "stratum", table.name)
    else:
        found = "4" if (_width(table), _mark(table), roles.doc, roles.value) == (5, "0", ("3",), "5") else None
    return None if found in roles.paths else found


def header_names(chosen: Mapping[str, str]) -> list[str]:
    """The names that show a row to be the header of a run or qrels."""
    named = [part for name in chosen.values() for part in {name, *name.split("+")} if not part.isdecimal()]
    return [*usual_names("query", "doc", *_OWN_LISTS.values(), *_NUMBERS, "grade"), *set(named) - {"none"}]


def are_columns(members: Mapping[Any, Any], chosen: Mapping[str, str]) -> bool:
    """Whether a dict names a query's and a document's column, and its values are as long as each other."""
    if not 2 <= len(members) <= 100:
        return False
    names = [name for name in members if isinstance(name, str)]
    given = {role: key(column.partition("+")[0].partition(".")[0]) for role, column in chosen.items()}
    has_query = among(names, "query") or given.get("query", "?") in map(key, names)
    has_docs = among(names, "doc", *_LISTS)
    has_docs = has_docs or [name for name in names if key(name) in (given.get("doc"), given.get("text"))]
    indexes = [list(cells) for cells in members.values() if isinstance(cells, Mapping)]
    # pandas writes each column as {row number: value}.
    are_indexed = all(index == indexes[0] and all(str(row).isdecimal() for row in index) for index in indexes)
    return bool(has_query and has_docs and (are_indexed or among(names, "query", tiers=_STRONG)))


def certain_kind(table: InputTable) -> str | None:
    """`run` or `qrels` if the columns alone leave no doubt."""
    if not table.has_header:
        width, mark = _width(table), _mark(table)
        return (
            "run" if width == 6 or (width == 5 and mark not in ("", "0")) else "qrels" if width == 4 and mark else None
        )
    if OWN_RUN in table.names:
        return "run"
    if kinds := [kind for kind in _OWN_LISTS if find_export(table, kind, {})]:
        return kinds[0] if len(kinds) == 1 else None
    has_grade, has_rank = (bool(among(table.names, role, tiers=_STRONG)) for role in ("grade", "rank"))
    keys = set(map(key, table.names))
    if has_grade and not has_rank and "score" not in keys:
        return "qrels"
    return "run" if has_rank and not has_grade else "qrels" if keys == {"queryid", "corpusid", "score"} else None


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


class _Names:
    """Finds the roles among named columns. `free` are those that have none yet."""

    def __init__(self, table: InputTable, kind: str, chosen: Mapping[str, str], more: Mapping[str, str]) -> None:
        self.table, self.kind, self.chosen, self.more = table, kind, chosen, more
        exported = find_export(table, kind, chosen)
        self.export, paths = exported[0] if exported else None, exported[1] if exported else {}
        named = {role: name for role, name in chosen.items() if name != "none" or role not in ("tag", "grade")}
        self.found = {role: columns for role, name in named.items() if (columns := _resolved(table, name))}
        # What the table lacks may be a key of the records in its lists.
        self.inner = {role: name for role, name in named.items() if role not in self.found}
        self.found = {role: (path,) for role, path in paths.items()} | self.found
        _require_distinct(self.found, table.name)
        taken = {column for columns in self.found.values() for column in columns}
        self.free = [name for name in table.names if name and name not in taken]

    def roles(self) -> Roles:
        if unknown := [name for role, name in self.inner.items() if not self._may_be_inner(role, name)]:
            named_column(self.table.names, unknown[0], self.table.name)
        query = self.found.get("query") or (self._query(),)
        self.free = [name for name in self.free if name not in query]
        doc = self.found.get("doc") or (self._doc(),)
        self.free = [name for name in self.free if name not in doc]
        roles = Roles(query, doc, format=self.export and self.export.name)
        start = next(self.table.at(doc[0]), None) if self._is_nested(doc[0]) else nested.Found([])
        if start is None or start.levels or nested.is_nested(nested.first_filled(start.values)):
            roles = self._listed(roles._replace(is_listed=True), start)
        else:
            if self.inner:
                named_column(self.table.names, next(iter(self.inner.values())), self.table.name)
            self._refuse_lists_as_text(roles)
            if self.kind == "qrels" and (spans := self._span_lists()):
                roles = self._listed_spans(roles, spans)
            else:
                others = [] if _names_lists(doc[0]) else self._unexplained(self.free)
                roles = self._numbered(roles, self.free, others, needs_number=True)
        roles = self._detailed(roles)
        if self.kind == "qrels":
            group = self._one("subtopic") or self._find(self.free, "subtopic") or self._find(self.free, "iteration")
            return roles if roles.is_listed else roles._replace(group=group)
        usual = [] if "tag" in self.chosen or roles.is_listed else among(self.free, "tag", "loose_tag")
        tags = self.found.get("tag") or tuple(name for name in usual if not self.table.holds_lists(name))
        is_own = roles.is_listed and OWN_RUN in self.table.names
        is_run = bool(self.export or is_own or roles.rank or "score" in self.chosen)
        is_in_order = is_own or bool(self.export and self.export.is_in_order)
        is_in_order &= not {"score", "rank"} & set(self.chosen)
        claim = roles.claim._replace(is_run=is_run, is_in_order=is_in_order)
        return roles._replace(tags=() if roles.is_listed else tags, claim=claim)

    def _detailed(self, roles: Roles) -> Roles:
        table, doc = self.table, roles.doc[0]
        places = [roles.records] if roles.records else []
        places += [doc.rpartition(".")[0]] * bool(places and doc.startswith(f"{places[0]}."))
        places += [f"{roles.records}.metadata"] * ("metadata" in roles.keys)
        details = find_details(table, self.kind, self.more, places, roles.paths, roles.is_listed)
        is_chosen = "doc" in self.chosen and not among([doc], TEXT_LISTS[self.kind])
        if len(roles.doc) == 1 and holds_texts(doc, self.kind) and not is_chosen and not table.is_vouched:
            details = details._replace(rows={"text": doc, **details.rows})
        if self.export and self.export.errors and not table.is_vouched:
            outer = doc.removesuffix(self.export.paths()["doc"]) if "doc" not in self.chosen else ""
            paths = [outer + path for path in self.export.errors if "error" not in self.more]
            errors = [path for path in paths if nested.split_path(table.names, path)[0] in table.names]
            took = f"{outer}took" if outer and "latency" not in self.more and table.has(f"{outer}took") else None
            details = Details(details.rows, details.latency or took, tuple(dict.fromkeys([*details.errors, *errors])))
        roles = roles._replace(details=details)
        return roles._replace(spans_at=details.rows["start"]) if roles.spans_at else roles

    def _span_lists(self) -> str | None:
        """A column that lists, as records, the spans of the row's one document."""
        lists = (name for name in self.free if self.table.holds_lists(name) and not self.table.is_vouched)
        return next((it for it in lists if all(among(self.table.keys_at(it), end) for end in ("start", "end"))), None)

    def _listed_spans(self, roles: Roles, holder: str) -> Roles:
        inner = self.table.keys_at(holder)
        roles = roles._replace(is_listed=True, records=holder, keys=frozenset(inner), spans_at=holder)
        return self._numbered(roles, inner, inner, within=f"{holder}.")

    def _unexplained(self, names: Sequence[str]) -> list[str]:
        known = [] if self.table.is_vouched else explained(names, self.more)
        return [name for name in names if name not in known]

    def _query(self) -> str:
        if not among(self.free, "query") and (query := self._unusual_query()):
            return query
        query = require_column(self.free, "query", self.table.name, self._option("query", "COLUMN"))
        if not among([query], "query", tiers=_STRONG):
            is_user = bool(among([query], "query", tiers=slice(-1, None)))
            self._refuse_rivals("query", query, among(self.free, "query", *["occasion"] * is_user))
        return query

    def _unusual_query(self) -> str | None:
        """A query's text may stand for its id, and each of several responses may name its own."""
        if texts := [name for name in self.free if key(name) == "querytext"]:
            return texts[0]
        if not self.export or "query=" in self.export.columns:
            return None
        outer = self.found["doc"][0].removesuffix(self.export.paths()["doc"])
        if outer.endswith(".") and (name := self._find(self.table.keys_at(outer[:-1]), "query", "query")):
            return outer + name
        raise InputError(
            f"{self.table.name}: a response does not say which query it answers; add a query_id to each, "
            f"or save them as {{query: response}}, or name its key with {self._option('query', 'COLUMN')}"
        )

    def _doc(self) -> str:
        own, option = _OWN_LISTS[self.kind], self._option("doc", "COLUMN")
        if lists := list(filter(self.table.holds_lists, among(self.free, own, tiers=slice(-1)))):
            return require_column(lists, own, self.table.name, option)
        if "doc" in self.inner and len(lists := list(filter(self.table.holds_lists, self.free))) == 1:
            return lists[0]
        if not among(self.free, "doc", own):
            if texts := self._chosen_texts(self.table):
                return texts
            if self.kind == "run" and among(self.free, "error") and {*self._unexplained(self.free)} <= {OWN_RUN}:
                raise InputError(f"{self.table.name}: has errors and no results; run its queries again")
        return require_column(self.free, ("doc", own, TEXT_LISTS[self.kind], "chunk_text"), self.table.name, option)

    def _chosen_texts(self, table: InputTable, records: str = "", keys: Sequence[str] = ()) -> str | None:
        """With no ids, the texts that the user has named stand for them."""
        return next(iter(_resolved(table, self.more["text"], records, keys)), None) if "text" in self.more else None

    def _listed(self, roles: Roles, start: nested.Found | None) -> Roles:
        """Lists hold ids, records or pairs, and an object holds numbers, records or subtopics."""
        table, holder = self.table, roles.doc[0]
        column, keys = nested.split_path(table.names, holder)
        first = None if start is None else nested.first_filled(start.values)
        lists = [level.keys for level in (start.levels if start else ()) if level.form in ("list", "set")]
        is_record = isinstance(first, Mapping) and lists[-1:] == [keys]
        records = ".".join([column, *lists[-1]]) if lists and (is_record or lists[-1] != keys) else None
        beside, others = self._beside_lists(column, "doc" in self.chosen or self.more.get("text") == column)
        if isinstance(first, Mapping) and not is_record and "grade" not in self.found:
            member = next((it for it in first.values() if isinstance(it, Mapping) and it), None)
            if member and among(map(str, member), *(_NUMBERS if self.kind == "run" else ["grade"])):
                records = f"{holder}.*"
            elif member and self.kind == "qrels":
                return roles._replace(doc=(f"{holder}.*",), value=f"{holder}.*.*", group=holder)
        inner = table.keys_at(records) if records else []
        for role, name in self.inner.items():
            if not (columns := records and _resolved(table, name, records, inner)):
                named_column([*table.names, *inner] if start else [name], name, table.name)
            self.found[role] = columns or (holder,)
        if "doc" in self.inner:
            roles = roles._replace(doc=self.found["doc"])
        elif is_record:
            # Spark's ALS recommends records of an id, whatever it is called, and a predicted rating.
            if key(column) == "recommendations" and inner[1:] == ["rating"]:
                self.found.setdefault("score", (f"{holder}.rating",))
            own = inner[:1] if self.found.get("score") == (f"{holder}.rating",) and len(inner) == 2 else []
            if not own and not among(inner, "doc", "id") and (texts := self._chosen_texts(table, holder, inner)):
                own = [texts.removeprefix(f"{holder}.")]
            doc = own or [require_column(inner, ("doc", "id", "chunk_text"), table.name, self._option("doc", "COLUMN"))]
            roles = roles._replace(doc=(f"{holder}.{doc[0]}",))
        roles = roles._replace(records=records, keys=frozenset(inner))
        is_named = bool(among([column], "relevant", "relevant_texts"))
        numbered = self._numbered(roles, beside, others)
        if numbered.value or numbered.rank or self.chosen.get("grade") == "none":
            is_beside = (numbered.value or numbered.rank or "").rpartition(".")[2] != "*"
            if isinstance(first, nested.LISTS) and is_beside and not table.is_vouched:
                raise InputError(f"{table.name}: {shown(holder)} holds lists within lists; give each query a row")
            roles = numbered
        elif records:
            # The numbers stand in the record, or else beside an id that lies deeper within it.
            for place in dict.fromkeys([records, roles.doc[0].rpartition(".")[0]]):
                if not (roles.value or roles.rank) and place.startswith(records):
                    names = inner if place == records else table.keys_at(place)
                    names = [name for name in names if f"{place}.{name}" not in roles.doc]
                    rivals = names
                    if is_named:
                        rivals = [] if table.is_vouched else self._with_numbers(names, f"{place}.", "rank")
                    roles = self._numbered(roles, names, rivals, within=f"{place}.")
        elif nested.is_nested(first):
            roles = roles._replace(value=f"{holder}.*")
        # A search that sorts by a field gives no scores, and its hits are in order all the same.
        is_unscored = self.kind == "run" and roles.value and not roles.value.endswith("*")
        return roles._replace(value=None) if is_unscored and next(table.at(roles.value or ""), None) is None else roles

    def _beside_lists(self, column: str, is_chosen: bool) -> tuple[list[str], list[str]]:
        """Of the columns beside lists of documents: where to seek their numbers, and those that may hold them unnamed.

        A log has much else, such as the answer's own `score`, or the retrieved documents beside the relevant ones.
        """
        others = [name for name in self.free if name != column]
        lists = list(filter(self.table.holds_lists, others))
        if self.kind == "run":
            return among(lists, *_NUMBERS), []
        if not among([column], "relevant", "relevant_texts"):
            return others, [] if is_chosen else lists
        if any(map(_names_lists, lists)):
            return among(lists, "grade", tiers=slice(-1)), []
        return others, [] if is_chosen else among(lists, *_NUMBERS)

    def _numbered(
        self, roles: Roles, names: list[str], others: list[str], within: str = "", needs_number: bool = False
    ) -> Roles:
        """With the numbers that are among `names`. Any of `others` could hold them under a name that we do not know."""

        def path(role: str, usual: str = "") -> str | None:
            name = None if role in self.found else self._find(names, usual or role, role)
            return self._one(role) or (name and within + name)

        unknown = [it for it in self._unexplained(others) if it not in _INDEX_NAMES and not among([it], *_TEXTS)]
        if self.kind == "qrels":
            grade = None if self.chosen.get("grade") == "none" else path("grade")
            if not grade and unknown and "grade" not in self.chosen:
                self._refuse_unnamed_grades(unknown, roles)
            if grade and "grade" not in self.found and key(grade.removeprefix(within)) == "score":
                if among(names, "rank", tiers=_STRONG):
                    fix = f"if it is qrels, use {self._option('grade', grade)}"
                    raise InputError(f"{self.table.name}: has ranks and scores, like a run; {fix}")
                self._refuse_rivals(
                    "grade", grade, self._with_numbers(unknown, within, "iteration", "subtopic", "rank")
                )
            return roles._replace(value=grade)
        # A user who names the rank alone means it to decide.
        is_ranked = "rank" in self.chosen and "score" not in self.chosen
        score = None if is_ranked else path("score")
        distance = None if is_ranked or "score" in self.chosen else self._find(names, "distance", "score")
        distance = distance and within + distance
        rank = path("rank")
        is_weak = rank and "rank" not in self.found and among([rank[len(within) :]], "rank", tiers=_WEAK)
        rank = None if is_weak and "score" in self.chosen else rank
        if not (score or distance or rank) and others and needs_number:
            require_column(names, "score", self.table.name, self._option("score", "COLUMN"))
        if rank and is_weak and not (score or distance):
            rivals = self._with_numbers(unknown, within, "grade", "click", "tag", "rank")
            if rivals and not self.table.is_vouched:
                fix = f"choose with {self._option('rank', rank)} or {self._option('score', rivals[0])}"
                raise InputError(f"{self.table.name}: {shown(rank)} or {shown(rivals[0])} could order the run; {fix}")
        meaning = "distance" if distance and not score else "score"
        if score and among([score.rpartition(".")[2]], "distance"):
            meaning = "either"
        return roles._replace(value=score or distance, distance=distance, rank=rank, claim=Claim(meaning))

    def _with_numbers(self, names: list[str], within: str, *explained: str) -> list[str]:
        """Those that hold only numbers, and are neither ids nor known for something else."""
        known = among(names, "id", "query", "doc", "occasion", "part", *explained)
        paths = [within + name for name in names if name not in known]
        return [path for path in paths if _holds_numbers(self.table, path)]

    def _refuse_rivals(self, role: str, column: str, rivals: Collection[str]) -> None:
        """A weak name settles a role only if no other column could have it."""
        if (others := [name for name in rivals if name != column]) and not self.table.is_vouched:
            names = [column, *others[:3]]
            fix = joined([self._option(role, name) for name in names], "or")
            raise InputError(
                f"{self.table.name}: {joined(map(shown, names))} could each be the {role} column; use {fix}"
            )

    def _refuse_unnamed_grades(self, unknown: Sequence[str], roles: Roles) -> None:
        """With no grades every document is relevant, which is wrong if one of the other columns holds them."""
        fix = f"call one relevance, or name it with {self._option('grade', 'COLUMN')}"
        fix += f"; {self._option('doc', 'COLUMN')} names a list of the relevant documents" * roles.is_listed
        raise InputError(
            f"{self.table.name}: no grade column among {samples(unknown, 20)}; {fix}; "
            f"{self._option('grade', 'none')} says that all documents in {shown(roles.doc[0])} are relevant"
        )

    def _refuse_lists_as_text(self, roles: Roles) -> None:
        """A cell such as `a, b` would be one id that matches nothing, while the cells that list one id do match."""
        (query, *_), (doc, *_) = roles.query, roles.doc
        if not _names_lists(doc) or self.table.is_vouched:
            return
        seen: set[str] = set()
        pattern = _LISTED_TEXTS if holds_texts(doc, self.kind) else _LISTING
        listing = None
        for piece in self.table.pieces(list(dict.fromkeys([query, doc]))):
            queries, docs = ((rows := piece()).text(query, allow_empty=True), rows.text(doc, allow_empty=True))
            count = len(seen) + len(rows)
            seen.update(queries.to_pylist())
            if len(seen) < count:
                return
            listing = listing or next(filter(pattern.search, docs.to_pylist()), None)
        if listing:
            raise InputError(
                f"{self.table.name}: {shown(doc)} seems to hold lists as text, such as {shown(listing)}; give each "
                "document a row, or use real lists as in JSON Lines; if that is one id, call the column doc_id"
            )

    def _find(self, names: Sequence[str], usual: str, role: str = "subtopic") -> str | None:
        return find_column(names, usual, self.table.name, self._option(role, "COLUMN"))

    def _one(self, role: str) -> str | None:
        return self.found[role][0] if role in self.found else None

    def _may_be_inner(self, role: str, name: str) -> bool:
        has_lists = any(map(self.table.holds_lists, filter(None, self.table.names)))
        return has_lists and role not in ("query", "tag") and name.partition(".")[0] not in self.table.names

    def _is_nested(self, path: str) -> bool:
        return self.table.holds_lists(nested.split_path(self.table.names, path)[0])

    def _option(self, role: str, column: str) -> str:
        return hint(f"{self.kind}_columns", f"{role}={column}")


def _by_place(table: InputTable, kind: str, chosen: Mapping[str, str], grouped: bool, details: Details) -> Roles:
    """With no header, the number of columns decides, and for five of them whether TREC's `Q0` or `0` stands second."""
    width, mark, name = _width(table), _mark(table), table.name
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
    found = {role: _resolved(table, it) or (named_column(table.names, it, name),) for role, it in named.items()}
    _require_distinct(found, name)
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


def _refuse_unknown_header(table: InputTable, kind: str) -> None:
    """Two words with no digit may be names, unless the first comes again as a query."""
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


def _width(table: InputTable) -> int:
    """A separator at the end of each row adds no column."""
    rows = [row for row in table.sample if len(row) == len(table.names)]
    return max((place for row in rows for place, cell in enumerate(row, 1) if cell), default=len(table.names))


def _mark(table: InputTable) -> str:
    """The `Q0` or `0` that stands second in TREC's layouts, if the first rows have it."""
    seconds = [row[1] for row in table.sample if len(row) == len(table.names) > 1]
    seconds = ["0" if cell.startswith(MARK_START) else cell for cell in seconds]
    return seconds[0] if seconds and all(cell in MARKS for cell in seconds) else ""


def _resolved(table: InputTable, wanted: str, records: str = "", keys: Sequence[str] = ()) -> tuple[str, ...]:
    """The columns that a user means by names, numbers or paths with `+` between them. `records` is where to look."""
    names, prefix = (keys, f"{records}.") if records else (table.names, "")

    def one(name: str) -> str | None:
        if name not in names and not records and name.isdecimal() and len(name) < 9 and 0 < int(name) <= len(names):
            name = names[int(name) - 1]
        for start in (prefix, table.unnamed) if name not in names and "." in name else ():
            if table.has(start + name):
                return start + name
        return prefix + named_column(names, name, table.name) if key(name) in map(key, names) else None

    is_one = "+" not in wanted or wanted in names
    columns = [one(part.strip()) for part in ([wanted] if is_one else wanted.split("+"))]
    return () if None in columns else tuple(filter(None, columns)) or ("",)


def _require_distinct(found: Mapping[str, tuple[str, ...]], source: str) -> None:
    for role, columns in found.items():
        if len(columns) > 1 and role not in ("query", "doc", "tag"):
            raise InputError(f"{source}: the {role} is one column; only an id can be made of several")
    if len(set(found.values())) < len(found):
        raise InputError(f"{source}: one column is chosen for two roles")


def _part_paths(table: InputTable, records: str, depth: int = 2) -> list[str]:
    """Where these records name a page or a chunk, by themselves or in an object such as their `metadata`."""
    found = next(table.at(records), None)
    if found is None or not isinstance(first := nested.first_filled(found.values), Mapping):
        return []
    inner = [name for name, value in first.items() if isinstance(value, Mapping) and depth > 1]
    paths = [f"{records}.{name}" for name in among(nested.keys_among(found.values), "part")]
    return paths + [path for name in inner for path in _part_paths(table, f"{records}.{name}", depth - 1)]


def _names_lists(column: str) -> bool:
    return bool(among([column], "doc", tiers=slice(-3, None)) or among([column], *_LISTS))


def _holds_numbers(table: InputTable, path: str) -> bool:
    columns = (to_column(found.values, path, table.name) for found in table.at(path))
    answers = (holds_numbers(column) or str(column.type) == "bool" for column in columns)
    return next(answers, False) and all(answers)
