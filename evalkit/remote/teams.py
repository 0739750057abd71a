"""The organiser's calls about a board's teams."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from typing import IO, Any

from evalkit.core.errors import InputError, counted, shown
from evalkit.core.options import refuse_unused
from evalkit.core.result_table import Table
from evalkit.inputs.files import InputFile, in_encoding, open_input
from evalkit.inputs.output import PathLike, open_output, table_format
from evalkit.remote.connection import Connection
from evalkit.remote.listings import Listing, Sheet, result_record, team_record
from evalkit.remote.wire.fields import sendable, timestamp
from evalkit.v1 import leaderboards_pb2 as pb

MOST_ROSTER_BYTES = 8 << 20


class TeamCalls:
    _connection: Connection

    def import_roster(
        self,
        board: str,
        roster: PathLike | Iterable[str],
        *,
        team_column: str | None = None,
        encoding: str | None = None,
        replace_tokens: bool = False,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Sheet:
        """Add teams to a board's roster, all or none, and make a token for each that has none.

        A repeat with the same admin token gives the same secrets again, as they are derived from it. A token that was
        made in another way stays valid, and its secret is left empty. The result has a row for each `team`, with its
        token's `id`, whether that is `new`, and its `secret`.

        Args:
            roster: a CSV or TSV sheet of up to 10,000 rows with a column of teams, a file with a name on each line, or
                the names. A team may have a row for each member.
            team_column: by default the one with a name such as "team" or "group".
            replace_tokens: for each team whose secret cannot be shown again, revoke its tokens and make a new one.
            out: write the roster with its tokens to this CSV file, which only its owner can read and in which no cell
                runs as a formula. The result then has no secrets.
        """
        request = pb.ImportRosterRequest(leaderboard=board, team_column=team_column, replace_tokens=replace_tokens)
        request.token_key = self._connection.key_for("roster")
        if isinstance(roster, str | os.PathLike):
            with open_input(in_encoding(roster, encoding)) as file:
                request.sheet.content = file.read(MOST_ROSTER_BYTES + 1)
            request.sheet_name = sendable(InputFile(roster).name)
        else:
            refuse_unused({"encoding": encoding}, ["encoding"], "is for a file")
            names = list(roster)
            if hasattr(roster, "columns") or not all(isinstance(name, str) for name in names):
                raise InputError("a roster is a file, or the teams' names")
            request.sheet.content = Table(["team"], [[name] for name in names]).render("csv").encode()
        with _sheet_file(out, force, [roster]) as file:
            reply = self._connection.call(request)
            file.write(reply.csv.encode())
        records = [{"team": each.team, "id": each.token_id, "new": each.created} for each in reply.tokens]
        made = sum(each.created for each in reply.tokens)
        notices = [f"made {counted(made, 'token')} for {counted(len(records), 'team')}", *reply.notices]
        if out is not None:
            csv = Listing("tokens", records).render("csv")
            return Sheet("tokens", records, [*notices, f"wrote {out}"], csv)
        records = [record | {"secret": each.secret or None} for record, each in zip(records, reply.tokens, strict=True)]
        return Sheet("tokens", records, notices, reply.csv)

    def teams(self, board: str) -> Listing:
        """List a board's teams, with their deadlines and what is left of their quotas.

        Those are the roster's teams, and any other that has submitted or has an extension. On a board with no roster,
        every team with a token counts.
        """
        listed = self._connection.listed(pb.ListTeamsRequest(leaderboard=board), "teams")
        return Listing("teams", map(team_record, listed))

    def extend(self, board: str, team: str, deadline: datetime | str | None) -> Listing:
        """Give one team until `deadline` to submit, withdraw and choose. None takes its extension back.

        Its quotas stay as they are. If the board's own deadline is later, that one holds.
        """
        moment = None if deadline is None else moment_of(deadline)
        reply = self._connection.call(pb.ExtendDeadlineRequest(leaderboard=board, team=team, deadline=moment))
        return Listing("teams", [team_record(reply.team)])

    def results(
        self, board: str, *, view: str | None = None, out: PathLike | None = None, force: bool = False
    ) -> Sheet:
        """List each team's best run, and the teams that have none.

        A row has the `rank`, `team`, `status`, `summary`, `run`, `submission` and the number of `submissions`. The
        status is "ranked", "never submitted", "withdrawn", or "not scored" while the view has no judged query.

        Args:
            view: "public" or "final". By default public until the reveal.
            out: write them to this CSV file, with the roster's other columns.
        """
        labels = self._connection.call(pb.GetLeaderboardRequest(name=board)).rules.measures
        with _sheet_file(out, force, []) as file:
            reply = self._connection.call(pb.GetResultsRequest(leaderboard=board, view=view_of(view)))
            file.write(reply.csv.encode())
        notices = [*reply.notices, *[f"wrote {out}"] * (out is not None)]
        return Sheet("results", [result_record(each, labels) for each in reply.results], notices, reply.csv)


def view_of(view: str | None) -> "pb.View.ValueType":
    if view not in (None, "public", "final"):
        raise InputError("the view is public or final")
    return pb.View.Value(f"VIEW_{view or 'unspecified'}".upper())


def moment_of(deadline: datetime | str) -> Any:
    """A bare date or a time with no zone would close the board hours before or after the organiser meant."""
    try:
        moment = datetime.fromisoformat(deadline) if isinstance(deadline, str) else deadline
    except ValueError:
        moment = None
    if moment is None or moment.utcoffset() is None:
        example = "2030-08-01T23:59Z, or 2030-08-01T23:59-12:00 for anywhere on Earth"
        raise InputError(f"the deadline {shown(str(deadline))} needs a date, a time and a zone, as in {example}")
    return timestamp(moment.timestamp())


@contextmanager
def _sheet_file(out: PathLike | None, force: bool, inputs: list[Any]) -> Iterator[IO[bytes]]:
    """Opened before the call, so that a place that cannot be written changes nothing on the server."""
    if out is None:
        refuse_unused({"force": force or None}, ["force"], "is for replacing a file, and none is named")
    elif out == "-" or table_format(out) != "csv":
        raise InputError(f"{out}: this sheet is written as CSV; name a .csv file")
    with BytesIO() if out is None else open_output(out, force=force, inputs=inputs, is_private=True) as file:
        yield file
