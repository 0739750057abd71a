"""The organiser's calls."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Unpack
from urllib.parse import quote

from evalkit.core.errors import InputError, require_choice
from evalkit.core.options import among, checked, hint, refuse_unused
from evalkit.core.progress import progress
from evalkit.core.run import Run
from evalkit.inputs.datasets import is_dataset, load_dataset
from evalkit.inputs.files import in_encoding
from evalkit.inputs.id_lists import load_ids
from evalkit.inputs.load import open_qrels
from evalkit.inputs.options import QrelsReading, Reading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.output_folder import rewriting
from evalkit.inputs.source_types import QrelsSource
from evalkit.measures import MeasureNames
from evalkit.remote.connection import Connection
from evalkit.remote.errors import ServerError
from evalkit.remote.listings import Listing, board_record, plain_record, time_text, token_record
from evalkit.remote.scoring import measure_names
from evalkit.remote.teams import TeamCalls, moment_of
from evalkit.remote.topics import read_texts
from evalkit.remote.wire.fields import filled, seconds_of
from evalkit.remote.wire.qrels import qrels_message
from evalkit.remote.wire.runs import ordering_of, run_of
from evalkit.remote.wire.settings import resolved_options, settings_message
from evalkit.scoring.conventions import CONVENTIONS
from evalkit.scoring.settings import QRELS_ONLY, RUN_ONLY, SettingOptions, split_options
from evalkit.v1 import leaderboards_pb2 as boards
from evalkit.v1 import qrels_pb2, tokens_pb2


class BoardRules(SettingOptions, QrelsReading, total=False):
    """How a run is read is its team's choice."""


class Admin(TeamCalls):
    """`Client.admin`: tokens, open qrels and the course of boards. A call that changes one returns it as a listing."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create_token(self, role: str, team: str | None = None) -> Listing:
        """Make a token. The result has one row, with its `id` and the `secret` that its holder gives to `Client`.

        The server keeps only a digest, so the secret cannot be shown again. Once a server has its first token, every
        caller needs one.

        Args:
            role: "score" may score, compare and read boards, "submit" may also submit, and "admin" may do everything.
                "judge" may only judge pools.
            team: the team that a "submit" token submits for, or the name of a "judge" token's assessor.
        """
        require_choice("role", role, ("score", "submit", "admin", "judge"))
        reply = self._connection.call(
            tokens_pb2.CreateTokenRequest(role=tokens_pb2.Role.Value(f"ROLE_{role.upper()}"), team=team)
        )
        return Listing("tokens", [token_record(reply.token) | {"secret": reply.secret}])

    def tokens(self) -> Listing:
        """List all tokens, revoked ones too, without their secrets."""
        return Listing("tokens", map(token_record, self._connection.listed(tokens_pb2.ListTokensRequest(), "tokens")))

    def revoke_token(self, id: str) -> None:
        """Revoke the token with this `id`. Once this returns, no replica lets a call begin with it."""
        self._connection.call(tokens_pb2.RevokeTokenRequest(id=id))

    def register_qrels(self, name: str, qrels: QrelsSource, **options: Unpack[QrelsReading]) -> Listing:
        """Store qrels on the server under a name, for whoever may score. They stay until `delete_qrels`.

        They are read here, from anything that `evalkit.score` takes. Callers can work out the judgments from their
        scores, so qrels that would give away a board's hidden ones are refused.
        """
        request = qrels_pb2.RegisterQrelsRequest(name=name, qrels=_qrels(qrels, checked(QrelsReading, options)))
        return Listing("qrels", [plain_record(self._connection.call(request).qrels)])

    def delete_qrels(self, name: str) -> None:
        """Delete qrels that `register_qrels` stored."""
        self._connection.call(qrels_pb2.DeleteQrelsRequest(name=name))

    def create_board(
        self,
        name: str,
        qrels: QrelsSource | None = None,
        measures: MeasureNames | None = None,
        *,
        topics: Any = None,
        public: Any = None,
        private: Any = None,
        deadline: datetime | str | None = None,
        max_depth: int | None = None,
        quota: int | None = None,
        final_runs: int | None = None,
        title: str | None = None,
        description: str | None = None,
        topic_texts: Any = None,
        query_field: str | None = None,
        daily_quota: int | None = None,
        public_viewing: bool | None = None,
        **options: Unpack[BoardRules],
    ) -> Listing:
        """Start a shared task.

        Args:
            qrels: kept hidden. They may come later, through `rescore`.
            topics: the queries that a run must cover, as ids, a file of them or a collection; by default the qrels'.
            public: the topics behind the scores that teams see; by default the rest of `private`, or a random third.
            private: the topics behind the final ranks; by default the rest.
            deadline: with its time zone, such as "2030-08-01T23:59-12:00".
            max_depth: documents for each topic; 1,000 by default.
            quota: submissions for each team; 10 by default.
            final_runs: for each team; 1 by default.
            description: the rules in your own words, as plain text.
            topic_texts: for the teams to download: `{id: text}`, a file of queries or a collection.
            query_field: the column of `topic_texts` that holds the text, or several joined with "+".
            daily_quota: submissions for each team from one 00:00 UTC to the next; by default no limit.
            public_viewing: let anyone read the board, its rules and its topics with no token.
            **options: the scoring options except `queries`, and those for reading the qrels.
        """
        counts = {"max_depth": max_depth, "quota": quota, "final_runs": final_runs}
        if zero := [name for name, count in counts.items() if count == 0]:
            raise InputError(f"{hint(zero[0])} is a whole number from 1")
        refuse_unused(options, RUN_ONLY, "is not a rule of a board; a team gives it when it submits a run")
        given = checked(BoardRules, options)
        if not any(
            isinstance(each, str | os.PathLike) for each in (topics, public, private, topic_texts, given.get("parent"))
        ):
            _refuse_idle_encoding(qrels, given)
        encoding = given.get("encoding")
        request = filled(boards.CreateLeaderboardRequest(name=name), {"quota": quota, "final_runs": final_runs})
        filled(request, {"description": description, "daily_quota": daily_quota, "public_viewing": public_viewing})
        notices = _put_texts(request, topic_texts, query_field, encoding)
        rules = filled(request.rules, {"title": title, "max_depth": max_depth})
        rules.measures.extend(measure_names(measures))
        rules.settings.CopyFrom(settings_message(resolved_options(split_options(given)[1])))
        if topics is not None:
            rules.topics.extend(_ids(topics, encoding))
            if not rules.topics:
                raise InputError("the list of topics is empty")
        for queries, listed in ((public, rules.public_queries), (private, rules.private_queries)):
            if queries is not None:
                listed.SetInParent()
                listed.query_ids.extend(_ids(queries, encoding))
        if deadline is not None:
            request.deadline.CopyFrom(moment_of(deadline))
        if (message := _qrels(qrels, given)) is not None:
            request.qrels.CopyFrom(message)
        return self._board(request, notices)

    def update_board(
        self,
        name: str,
        *,
        deadline: datetime | str | None = None,
        quota: int | None = None,
        daily_quota: int | None = None,
        description: str | None = None,
        topic_texts: Any = None,
        query_field: str | None = None,
        encoding: str | None = None,
        public_viewing: bool | None = None,
    ) -> Listing:
        """Change those rules that are given, which are as in `create_board`. A `daily_quota` of 0 lifts it.

        A past deadline closes the board and a later one opens it again; extensions stay. After the reveal, the deadline
        and the quotas are fixed.
        """
        plain = {
            "quota": quota,
            "daily_quota": daily_quota,
            "description": description,
            "public_viewing": public_viewing,
        }
        if all(each is None for each in (deadline, topic_texts, *plain.values())):
            raise InputError(f"nothing to change; give {hint('deadline')} or {hint('quota')}, for example")
        _refuse_idle_encoding(topic_texts, {"encoding": encoding})
        moment = None if deadline is None else moment_of(deadline)
        request = filled(boards.UpdateLeaderboardRequest(name=name, deadline=moment), plain)
        return self._board(request, _put_texts(request, topic_texts, query_field, encoding))

    def close_board(self, name: str) -> Listing:
        """Close a board now, and end every team's extension."""
        return self._board(boards.UpdateLeaderboardRequest(name=name, close=True))

    def rescore(self, name: str, qrels: QrelsSource | None = None, **options: Unpack[QrelsReading]) -> Listing:
        """Score every submission again, on a new version of the whole qrels if one is given.

        It also works after the reveal. A board never shows a mix of versions.
        """
        _refuse_idle_encoding(qrels, options)
        message = _qrels(qrels, checked(QrelsReading, options))
        return self._board(boards.RescoreLeaderboardRequest(name=name, qrels=message))

    def reveal(self, name: str) -> Listing:
        """Show everyone the results on the private queries, for good. It is refused while any team can still submit."""
        return self._board(boards.RevealLeaderboardRequest(name=name))

    def delete_board(self, name: str) -> None:
        """Delete a board that has no submissions."""
        self._connection.call(boards.DeleteLeaderboardRequest(name=name))

    def run(self, board: str, submission: int) -> Run:
        """Fetch the run of the submission with this id. A team may fetch its own."""
        replies = self._connection.call(
            filled(boards.ExportRunRequest(leaderboard=board), {"submission_id": submission})
        )
        return Run.concatenate(
            [run_of(each.run, f"submission {submission}", ordering_of(each.run)) for each in replies]
        )

    def export(self, board: str, folder: PathLike, *, final: bool = False, force: bool = False) -> Listing:
        """Write the standing runs, or only the final ones, to TREC files named TEAM.RUN.ID.txt, as for `pool`."""
        from evalkit.runs.write import write_run

        if team := self._connection.call(boards.ListSubmissionsRequest(leaderboard=board, page_size=1)).team:
            cause = f"this token sees only the runs of {team}, and an export is of every team's"
            raise ServerError("PERMISSION_DENIED", f"{cause}; use an admin's token")
        listed = self._connection.listed(boards.ListSubmissionsRequest(leaderboard=board), "submissions")
        chosen = [each for each in listed if (each.final if final else not each.withdrawn)]
        paths = {
            each.id: Path(folder, os.path.basename(f"{_file_name(each.team)}.{each.name}.{each.id}.txt"))
            for each in chosen
        }
        for path in paths.values():
            check_output(path, force=force)
        files, notices = [], list[str]()
        state = self._connection.call(boards.GetLeaderboardRequest(name=board)).leaderboard
        if state.state == boards.STATE_CLOSED and (end := seconds_of(state.extended_until)) > time.time():
            notices.append(f"a team's extension runs until {time_text(end)}, so more runs may come")
        names = [each.name for path in paths.values() for each in (path, path.with_suffix(".jsonl"))]
        # Boards may share a folder, and each replaces only its own runs.
        with rewriting(folder, f"export-{quote(board, safe='')}", names, notices, force=force):
            for id, path in progress(paths.items(), "exporting", len(paths)):
                run = self.run(board, id)
                # Ties stay in the order that the team gave them, which is all that a rule could need.
                write = partial(write_run, run, tag=path.stem, ties="file", duplicates="best", force=force)
                try:
                    write(path)
                except InputError as error:
                    write(path := path.with_suffix(".jsonl"))
                    notices.append(f"submission {id} is in {path.name}: {error}")
                files.append({"submission": id, "file": str(path)})
        return Listing("files", files, notices)

    def _board(self, request: Any, notices: Iterable[str] = ()) -> Listing:
        reply = self._connection.call(request)
        return Listing("boards", [board_record(reply.leaderboard)], [*notices, *getattr(reply, "notices", ())])


def _put_texts(request: Any, source: Any, field: str | None, encoding: str | None) -> list[str]:
    notices: list[str] = []
    if source is None:
        refuse_unused({"query_field": field}, ["query_field"], f"needs {hint('topic_texts')}")
        return notices
    request.topic_texts.update(
        read_texts(load_dataset(source) if is_dataset(source) else in_encoding(source, encoding), field, notices)
    )
    if not request.topic_texts:
        raise InputError(f"{hint('topic_texts')} has no text")
    return notices


def _file_name(team: str) -> str:
    """Fit for any file system and for a TREC tag. The submission's id tells apart teams that come out alike."""
    return re.sub(r"[^\w.-]+", "-", team).lstrip(".-").encode()[:100].decode(errors="ignore") or "team"


def _qrels(qrels: Any, options: dict[str, Any]) -> Any:
    if qrels is None:
        refuse_unused(options, QRELS_ONLY, "is for reading qrels, and none are given; a board does not keep it")
        return None
    reading = Reading(**among(QrelsReading, options)).checked()
    if CONVENTIONS[options.get("convention") or "default"].conflicts:
        from evalkit.scoring.measure_choice import by_convention

        # A server stores only qrels that agree with themselves.
        qrels, reading = by_convention(open_qrels(qrels, **reading.options()), options), Reading()
    return qrels_message(qrels, reading)


def _refuse_idle_encoding(qrels: Any, options: Mapping[str, Any]) -> None:
    if qrels is None:
        refuse_unused(options, ["encoding"], "is for reading files, and none is given; a board does not keep it")


def _ids(source: Any, encoding: str | None) -> Iterable[str]:
    return load_ids(source if is_dataset(source) else in_encoding(source, encoding), "query") or ()
