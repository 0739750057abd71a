"""How often a live board is drawn, and how old a drawing a reader may get."""

import asyncio
from types import SimpleNamespace

import pytest

from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.web import drawings


class Board:
    def __init__(self, rows):
        self.rows, self.easel, self.drawn = rows, drawings._Easel(), []

    async def read(self, change, qrels_version=1, own_change=0, is_refused=False):
        """The change that a reader sees, who comes once this one is made."""
        board = pb.Leaderboard(version=str(change), update_time={"seconds": change}, qrels_version=qrels_version)

        async def draw():
            self.drawn.append(change)
            await asyncio.sleep(0)
            if is_refused:
                raise OSError("this reader has too many calls")
            return drawings.Drawing(board, "", "", [(1, "ants")] * self.rows)

        return int((await self.easel.drawing(board, draw, own_change)).board.version)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100, monotonic=lambda: clock.now)
    monkeypatch.setattr(drawings, "time", clock)
    return clock


def test_readers_share_a_drawing_and_never_get_an_old_short_board():
    async def visits():
        board = Board(rows=99)
        assert await asyncio.gather(*(board.read(1) for _ in range(50))) == [1] * 50
        assert await asyncio.gather(board.read(2), board.read(4), board.read(3)) == [2, 4, 4]
        assert board.drawn == [1, 2, 4]

    asyncio.run(visits())


def test_a_long_board_is_at_most_ten_seconds_behind_and_has_the_current_qrels_and_the_reader_s_run(clock):
    async def visits():
        board = Board(rows=100)
        assert [await board.read(1), await board.read(2), await board.read(3)] == [1, 1, 1]
        clock.now += 3
        assert await board.read(4) == 1
        await board.easel._task
        assert await board.read(5) == 4
        clock.now += 10.1
        assert await board.read(6) == 6
        assert await board.read(7, qrels_version=2) == 7
        assert [await board.read(8, 2, own_change=7), await board.read(8, 2, own_change=8)] == [7, 8]
        assert board.drawn == [1, 4, 6, 7, 8]

    asyncio.run(visits())


def test_a_failure_is_neither_kept_nor_shared():
    async def visits():
        board = Board(rows=1)
        readers = board.read(1, is_refused=True), board.read(1), board.read(1)
        refused, *others = await asyncio.gather(*readers, return_exceptions=True)
        assert (type(refused), others, board.drawn) == (OSError, [1, 1], [1, 1])

    asyncio.run(visits())
