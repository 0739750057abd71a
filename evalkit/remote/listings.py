"""What a server says about qrels, boards, submissions and tokens, as results that print.

With `--format json`, these commands print the keys below, and `notices`. A key with a list has a row for each thing.

| Command | Key | Each row has |
|---|---|---|
| `submit --list` | `submissions` | `id`, `team`, `name`, `created`, `withdrawn`, `final`, `summary`, `rank` |
| `submit --topics` | `topics`, and any `texts` | an id |
| `admin board` | `boards` | a board's keys |
| `admin board roster` | `tokens` | `team`, `id`, `new`, and `secret` unless `--out` takes it |
| `admin board teams`, `extend` | `teams` | a team's keys |
| `admin board results` | `results` | `rank`, `team`, `status`, `summary`, `run`, `submission`, `submissions` |
| `admin board export` | `files` | `submission`, `file` |
| `admin qrels` | `qrels` | `name`, `queries`, `judgments`, `from_operator` |
| `admin token` | `tokens` | `id`, `role`, `team`, `created`, `revoked`, and from `create` its `secret` |
| `admin pool create`, `list` | `pools` | `name`, `pairs`, `labels_wanted`, `labels_given`, `overlap` |
| `admin pool assessors` | `assessors` | `name`, `labelled`, `skipped` |
| `admin pool export` | `files` | `pool`, `file`, `pairs`, `judged` |

A board's keys are `name`, `state`, `deadline`, `quota`, `final_runs`, `qrels_version`, `daily_quota`, `public_viewing`,
`extended_until` and `updated`. A team's are `team`, `deadline`, `extended`, `submissions`, `remaining`,
`remaining_today` and `last_submitted`. After `delete` a row has only `name` and `deleted`, and after `revoke` only `id`
and `revoked`.

`submit` itself prints a [receipt](api.md#receipt), or the JSON of [`check`](../check.md) for a run that `--check`
refuses. `submit --rules` prints a board's keys with `title`, `max_depth`, `measures`, `description`, `topics` and the
caller's `team`, and `public_queries` and `private_queries` if they may be seen.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from evalkit.core.result_table import Cell, Table
from evalkit.core.results import Result
from evalkit.remote.wire.fields import enum_word, seconds_of
from evalkit.v1 import leaderboards_pb2, tokens_pb2

Record = dict[str, Any]
_OF_BOARDS = ("daily_quota", "public_viewing")
# The header of a list that is empty, without which it would not be CSV.
_COLUMNS = {
    "boards": (
        "name",
        "state",
        "deadline",
        "quota",
        "final_runs",
        "qrels_version",
        *_OF_BOARDS,
        "extended_until",
        "updated",
    ),
    "assessors": ("name", "labelled", "skipped"),
    "files": ("submission", "file"),
    "pools": ("name", "pairs", "labels_wanted", "labels_given", "overlap"),
    "qrels": ("name", "queries", "judgments", "from_operator"),
    "submissions": ("id", "team", "name", "created", "withdrawn", "final", "rank"),
    "teams": ("team", "deadline", "extended", "submissions", "remaining", "remaining_today", "last_submitted"),
    "tokens": ("id", "role", "team", "created", "revoked"),
}


class Listing(Result):
    """A sequence of plain dicts. In JSON they stand under `kind`, such as "submissions"."""

    def __init__(self, kind: str, records: Iterable[Record], notices: Iterable[str] = ()) -> None:
        self.kind, self.records, self.notices = kind, list(records), list(notices)

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __getitem__(self, place: int) -> Record:
        return self.records[place]

    def to_dict(self) -> dict[str, Any]:
        return {self.kind: self.records, "notices": self.notices}

    def to_table(self) -> Table:
        rows = [dict(_cells(record)) for record in self.records]
        columns = list(dict.fromkeys(name for row in rows for name in row) or _COLUMNS.get(self.kind, ()))
        return Table(columns, [[row.get(name) for name in columns] for row in rows])

    def sections(self) -> Sequence[Table | str]:
        return [self.to_table() if self.records else f"No {self.kind}."]


class Sheet(Listing):
    """A listing whose CSV is the server's sheet, which has the roster's own columns and is safe in a spreadsheet."""

    def __init__(self, kind: str, records: Iterable[Record], notices: Iterable[str], csv: str) -> None:
        super().__init__(kind, records, notices)
        self.csv = csv

    def render(self, format: str = "table") -> str:
        return self.csv.removesuffix("\n") if format == "csv" else super().render(format)


class Topics(Result):
    """The ids that a run must cover. As text they stand alone, one a line, like any list of queries.

    The other formats have their `texts` too, if the organiser gave any.
    """

    def __init__(self, ids: Iterable[str], texts: Mapping[str, str] | None = None) -> None:
        self.ids, self.notices = list(ids), []
        self.texts = {id: text for id, text in (texts or {}).items() if text}

    def to_dict(self) -> dict[str, Any]:
        return {"topics": self.ids, **({"texts": self.texts} if self.texts else {}), "notices": self.notices}

    def to_table(self) -> Table:
        if self.texts:
            return Table(["query_id", "text"], [[each, self.texts.get(each)] for each in self.ids])
        return Table(["query_id"], [[each] for each in self.ids])

    def render(self, format: str = "table") -> str:
        return "\n".join(self.ids) if format == "table" else super().render(format)


class Rules(Result):
    """`Client.rules`, for printing."""

    def __init__(self, rules: Record) -> None:
        self.rules, self.notices = rules, []

    def to_dict(self) -> dict[str, Any]:
        return self.rules | {"notices": self.notices}

    def to_table(self) -> Table:
        shown = {name: value for name, value in self.rules.items() if name not in ("team", "description")}
        counts = {name: len(shown[name]) for name in ("topics", "public_queries", "private_queries") if name in shown}
        own = {f"team {name}".removesuffix(" team"): value for name, value in self.rules.get("team", {}).items()}
        return Table(["rule", "value"], [each for each in _cells(shown | counts | own) if each[1] is not None])

    def sections(self) -> Sequence[Table | str]:
        return [self.to_table(), *filter(None, self.rules["description"].expandtabs().split("\n"))]


class Receipt(Result):
    """The answer to a submission.

    Attributes:
        submission: `id`, `team`, `name`, `created`, `withdrawn`, `final`, and the public `summary` and `rank`.
            None after a check.
        remaining: how many more submissions the team may make.
        remaining_today: how many of those before 00:00 UTC; None if there is no daily quota.
        ranked_runs: how many runs the public view ranks; None after a check.
    """

    def __init__(self, reply: leaderboards_pb2.SubmitStreamResponse, labels: Sequence[str]) -> None:
        self.submission = submission_record(reply.submission, labels) if reply.HasField("submission") else None
        self.remaining, self.remaining_today, self.notices = reply.remaining, _today(reply), reply.notices[:]
        self.ranked_runs = reply.ranked_runs if self.submission else None

    def _verdict(self) -> bool:
        """A run that is not valid gets an error, and no receipt."""
        return True

    def to_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("submission", "remaining", "remaining_today", "ranked_runs", "notices")
        }

    def to_table(self) -> Table:
        return Table(["measure", "value"], list(self.submission["summary"].items()) if self.submission else [])

    def sections(self) -> Sequence[Table | str]:
        today = "" if self.remaining_today is None else f", of which {self.remaining_today} before 00:00 UTC"
        left = f"Submissions left: {self.remaining}{today}."
        if not (entry := self.submission):
            return [f"The run is valid, and was not submitted. {left}"]
        stored = f"Submission {entry['id']} ({entry['team']}/{entry['name']}) is stored. {left}"
        rank = [f"Public rank: {entry['rank']} of {self.ranked_runs}."] * bool(entry["rank"])
        return [stored, self.to_table() if entry["summary"] else "It has no public scores.", *rank]


def submission_record(message: leaderboards_pb2.Submission, labels: Sequence[str]) -> Record:
    return {
        **{name: getattr(message, name) for name in ("id", "team", "name")},
        "created": time_text(seconds_of(message.create_time)),
        "withdrawn": message.withdrawn,
        "final": message.final,
        "summary": {label: message.summary[label] for label in labels if label in message.summary},
        "rank": message.rank or None,
    }


def board_record(message: leaderboards_pb2.Leaderboard) -> Record:
    return {
        "name": message.name,
        "state": enum_word(leaderboards_pb2.State, message.state),
        "deadline": _time(message, "deadline"),
        **{name: getattr(message, name) for name in ("quota", "final_runs", "qrels_version")},
        "daily_quota": message.daily_quota or None,
        "public_viewing": message.public_viewing,
        "extended_until": _time(message, "extended_until"),
        "updated": _time(message, "update_time"),
    }


def team_record(message: leaderboards_pb2.Team) -> Record:
    return {
        "team": message.name,
        "deadline": _time(message, "deadline"),
        **{name: getattr(message, name) for name in ("extended", "submissions", "remaining")},
        "remaining_today": _today(message),
        "last_submitted": _time(message, "last_submit_time"),
    }


def result_record(message: leaderboards_pb2.TeamResult, labels: Sequence[str]) -> Record:
    best = message.best
    return {
        "rank": best.rank or None,
        "team": message.team.name,
        "status": message.status,
        "summary": {label: best.summary[label] for label in labels if label in best.summary},
        "run": best.run or None,
        "submission": best.submission_id or None,
        "submissions": message.team.submissions,
    }


def token_record(message: tokens_pb2.Token) -> Record:
    role, created = enum_word(tokens_pb2.Role, message.role), time_text(seconds_of(message.create_time))
    return {"id": message.id, "role": role, "team": message.team, "created": created, "revoked": message.revoked}


def plain_record(message: Any) -> Record:
    values = {name: getattr(message, name) for name in message.DESCRIPTOR.fields_by_name}
    return {name: value if isinstance(value, str | int) else list(value) for name, value in values.items()}


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")


def _time(message: Any, name: str) -> str | None:
    return time_text(seconds_of(getattr(message, name))) if message.HasField(name) else None


def _today(message: Any) -> int | None:
    return int(message.remaining_today) if message.HasField("remaining_today") else None


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, Cell]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, bool):
            yield name, "yes" if value else "no"
        else:
            yield name, " ".join(value) if isinstance(value, list) else value
