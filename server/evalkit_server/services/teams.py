"""LeaderboardService: the organiser's calls about teams."""

import asyncio
import secrets

from evalkit.core.errors import InputError, counted, samples
from evalkit.core.options import hint, refuse_unused
from evalkit.core.result_table import Cell
from evalkit.inputs.column_names import key
from evalkit.inputs.files import InputFile
from evalkit.remote.listings import time_text
from evalkit.remote.teams import MOST_ROSTER_BYTES
from evalkit.remote.wire.fields import given, seconds_of
from evalkit.remote.wire.files import reading_options
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.caches import FRESH_SECONDS
from evalkit_server.calls import Call, rpc
from evalkit_server.names import checked_team
from evalkit_server.pages import page_of
from evalkit_server.services.messages import team_message
from evalkit_server.services.viewing import ViewingCalls
from evalkit_server.sheets import csv_of, read_roster
from evalkit_server.store.teams import Team
from evalkit_server.store.tokens import TokenStore
from evalkit_server.views import Standings


class TeamCalls(ViewingCalls):
    @rpc("admin", changes=True)
    async def import_roster(self, request: pb.ImportRosterRequest, call: Call) -> pb.ImportRosterResponse:
        token_key, reading = request.token_key or secrets.token_hex(32), given(request.sheet.reading)
        if not 32 <= len(token_key) <= 200:
            raise InputError("the token key must be 32 to 200 random characters, since the secrets come from it")
        refuse_unused(reading, reading.keys() - {"encoding"}, "is not for a roster")

        def job() -> pb.ImportRosterResponse:
            file = InputFile(request.sheet.content, request.sheet_name[:1000] or "roster", MOST_ROSTER_BYTES)
            file.assume_encoding(reading_options(request.sheet, "run").get("encoding"))
            written, tasks = read_roster(file, request.team_column), self._tasks
            with tasks.database.writing():
                board = tasks.boards.get(request.leaderboard)
                roster = written.spelled(tasks.teams.spellings(board.name))
                tasks.teams.enrol(board.name, details := roster.details())
                issued = TokenStore(tasks.database).issue(list(details), token_key, replace=request.replace_tokens)
            call.subject.update(board=board.name, tokens=[each.token.id for each in issued if each.is_new])
            secret_of = {each.token.team: each.secret for each in issued}
            rows = [[team, secret_of[team], *cells] for team, cells in roster.rows]
            reply = pb.ImportRosterResponse(csv=csv_of(["team", "token", *roster.columns], rows))
            for token, secret, is_new in issued:
                reply.tokens.add(team=token.team, token_id=token.id, secret=secret, created=is_new)
            pairs = zip(written.rows, roster.rows, strict=True)
            if respelled := dict.fromkeys(f"{was} as {now}" for (was, _), (now, _) in pairs if was != now):
                reply.notices.append(f"names that differ only in letter case are one team: read {samples(respelled)}")
            if kept := [team for team, secret in secret_of.items() if not secret]:
                cause = f"{counted(len(kept), 'team keeps a token', 'teams keep tokens')} that cannot be shown again"
                reply.notices.append(f"{cause}: {samples(kept)}; {hint('replace_tokens', True)} makes new ones")
            return reply

        reply = await call.run(job)
        await asyncio.sleep(FRESH_SECONDS * request.replace_tokens)
        return reply

    @rpc("admin")
    async def list_teams(self, request: pb.ListTeamsRequest, call: Call) -> pb.ListTeamsResponse:
        def after(name: str, size: int) -> list[Team]:
            teams = self._tasks.teams.listed(self._tasks.boards.get(request.leaderboard))
            return [team for team in teams if team.name > name][:size]

        teams, token = await call.run(lambda: page_of(request, after, lambda team: team.name))
        return pb.ListTeamsResponse(teams=map(team_message, teams), next_page_token=token)

    @rpc("admin", changes=True)
    async def extend_deadline(self, request: pb.ExtendDeadlineRequest, call: Call) -> pb.ExtendDeadlineResponse:
        deadline = seconds_of(request.deadline) if request.HasField("deadline") else None
        team = await call.run(lambda: self._tasks.extend(request.leaderboard, checked_team(request.team), deadline))
        call.subject.update(board=request.leaderboard, extended=team.name)
        return pb.ExtendDeadlineResponse(team=team_message(team))

    @rpc("admin")
    async def get_results(self, request: pb.GetResultsRequest, call: Call) -> pb.GetResultsResponse:
        def job() -> pb.GetResultsResponse:
            board = self._tasks.boards.get(request.leaderboard)
            seen = self._views.standings(board, request.view, call.caller, call.checkpoint).best_per_team
            results = _results(seen, self._tasks.teams.listed(seen.board))
            notices = seen.secrecy() if seen.is_final else ["these are public scores, not the final ones"]
            notices += ["the board still takes runs, so the results may change"] * seen.board.takes_runs
            return pb.GetResultsResponse(view=seen.view, results=results, csv=_sheet(seen, results), notices=notices)

        return await call.run(job)


def _results(seen: Standings, teams: list[Team]) -> list[pb.TeamResult]:
    best = {row.team: row for row in seen.rows()}
    standing = {entry.team for entry in seen.submissions.values() if not entry.withdrawn}
    submitted = {entry.team for entry in seen.submissions.values()}
    tiers = {"ranked": best, "not scored": standing, "withdrawn": submitted}
    results = [
        pb.TeamResult(
            team=team_message(team),
            best=best.get(team.name),
            status=next((status for status, names in tiers.items() if team.name in names), "never submitted"),
            details=team.details,
        )
        for team in teams
    ]
    return sorted(results, key=lambda each: each.best.rank or len(results) + 1)


def _sheet(seen: Standings, results: list[pb.TeamResult]) -> str:
    own = [
        "rank",
        "team",
        "status",
        *seen.labels,
        "view",
        "run",
        "submission",
        "submitted",
        "submissions",
        "extended until",
    ]
    details = sorted({name for each in results for name in each.details})

    def row(result: pb.TeamResult) -> list[Cell]:
        team, best, is_ranked = result.team, result.best, result.HasField("best")
        return [
            *(best.rank or None, team.name, result.status, *map(best.summary.get, seen.labels)),
            *("final" if seen.is_final else "public", best.run, best.submission_id or None),
            time_text(seconds_of(best.create_time)) if is_ranked else None,
            team.submissions,
            time_text(seconds_of(team.deadline)) if team.extended else None,
            *map(result.details.get, details),
        ]

    taken = set(map(key, own))
    return csv_of(
        [*own, *(f"roster {name}" if key(name) in taken else name for name in details)], list(map(row, results))
    )
