"""With a header, or with records that have keys, the names decide which column has which role.

Letter case, spaces and punctuation do not count, so `Query ID` is `query_id`. Each role's names come in groups, and the
first group that the table has wins. Two names from the same group are refused for an id, a score, a rank or
a grade.

A strong name, such as `query_id` or `relevance`, settles its role. A weak name is refused if another column could have
that role. The weak names are those of a query or a rank outside the first group, and `score` as a grade.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalkit.core.errors import InputError, joined, samples, shown
from evalkit.core.options import hint
from evalkit.inputs import nested
from evalkit.inputs.column_names import (
    STRONG,
    WEAK,
    among,
    find_column,
    key,
    named_column,
    require_column,
    usual_names,
)
from evalkit.inputs.exports import OWN_RUN, find_export
from evalkit.inputs.numbers import holds_numbers
from evalkit.inputs.python_values import to_column
from evalkit.inputs.roles.chosen import chosen_columns, require_distinct
from evalkit.inputs.roles.details import TEXT_LISTS, Details, explained, find_details, holds_texts
from evalkit.inputs.roles.found import Roles
from evalkit.inputs.table import InputTable
from evalkit.inputs.vetoes import Claim

OWN_LISTS = {"run": "retrieved", "qrels": "relevant"}
_LISTS = (*OWN_LISTS.values(), *TEXT_LISTS.values())
NUMBERS = ("score", "distance", "rank")
_TEXTS = ("time", "title", "text", "query_text", "chunk_text")
# What pandas calls an index that it saved, and read back.
_INDEX_NAMES = ("", "Unnamed: 0", "index")
_LISTING = re.compile(r"^\[|[,;|\s]")
_LISTED_TEXTS = re.compile(r"""^\[\s*['"{]""")


class NamedColumns:
    """Finds the roles among named columns. `free` are those that have none yet."""

    def __init__(self, table: InputTable, kind: str, chosen: Mapping[str, str], more: Mapping[str, str]) -> None:
        self.table, self.kind, self.chosen, self.more = table, kind, chosen, more
        exported = find_export(table, kind, chosen)
        self.export, paths = exported[0] if exported else None, exported[1] if exported else {}
        named = {role: name for role, name in chosen.items() if name != "none" or role not in ("tag", "grade")}
        self.found = {role: columns for role, name in named.items() if (columns := chosen_columns(table, name))}
        # What the table lacks may be a key of the records in its lists.
        self.inner = {role: name for role, name in named.items() if role not in self.found}
        self.found = {role: (path,) for role, path in paths.items()} | self.found
        require_distinct(self.found, table.name)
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
        if not among([query], "query", tiers=STRONG):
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
        own, option = OWN_LISTS[self.kind], self._option("doc", "COLUMN")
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
        return (
            next(iter(chosen_columns(table, self.more["text"], records, keys)), None) if "text" in self.more else None
        )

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
            if member and among(map(str, member), *(NUMBERS if self.kind == "run" else ["grade"])):
                records = f"{holder}.*"
            elif member and self.kind == "qrels":
                return roles._replace(doc=(f"{holder}.*",), value=f"{holder}.*.*", group=holder)
        inner = table.keys_at(records) if records else []
        for role, name in self.inner.items():
            if not (columns := records and chosen_columns(table, name, records, inner)):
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
            return among(lists, *NUMBERS), []
        if not among([column], "relevant", "relevant_texts"):
            return others, [] if is_chosen else lists
        if any(map(_names_lists, lists)):
            return among(lists, "grade", tiers=slice(-1)), []
        return others, [] if is_chosen else among(lists, *NUMBERS)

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
                if among(names, "rank", tiers=STRONG):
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
        is_weak = rank and "rank" not in self.found and among([rank[len(within) :]], "rank", tiers=WEAK)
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
        """Qrels with no grade column make every listed document relevant. They are refused if another column could hold
        the grades, which is any column other than a time, a title or a text.
        """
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


def header_names(chosen: Mapping[str, str]) -> list[str]:
    """The names that show a row to be the header of a run or qrels."""
    named = [part for name in chosen.values() for part in {name, *name.split("+")} if not part.isdecimal()]
    return [*usual_names("query", "doc", *OWN_LISTS.values(), *NUMBERS, "grade"), *set(named) - {"none"}]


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
    return bool(has_query and has_docs and (are_indexed or among(names, "query", tiers=STRONG)))


def _names_lists(column: str) -> bool:
    return bool(among([column], "doc", tiers=slice(-3, None)) or among([column], *_LISTS))


def _holds_numbers(table: InputTable, path: str) -> bool:
    columns = (to_column(found.values, path, table.name) for found in table.at(path))
    answers = (holds_numbers(column) or str(column.type) == "bool" for column in columns)
    return next(answers, False) and all(answers)
