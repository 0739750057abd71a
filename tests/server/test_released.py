"""What has been released keeps working: stores that are on people's disks, and clients built from the protocol."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchmarks.serving import Server
from evalkit import InputError, LimitError, load_qrels
from evalkit.v1 import data_pb2
from evalkit_server.store import schema
from evalkit_server.store.database import Database, create_private_file
from evalkit_server.stored import StoredQrels, freeze
from tests.support import ROOT, program

pytestmark = pytest.mark.server

RELEASED = Path(__file__).with_name("released")
TOPICS = ("q1", "q2", "q3")


def restore(dump, location, scratch):
    """PostgreSQL gets the dump's rows in the tables that the migrations up to its version make."""
    folder = scratch if "://" in location else Path(location)
    with closing(sqlite3.connect(create_private_file(folder))) as connection:
        connection.executescript(dump.read_text())
    if folder is scratch:
        with closing(Database(folder)) as source, closing(Database(location)) as target:
            target.migrate(dump.stem.partition("-")[2])
            with source.reading() as old, target.writing() as new:
                (tables := sa.MetaData()).reflect(old, only=lambda name, _: name != "alembic_version")
                for table in tables.sorted_tables:
                    new.execute(table.insert(), old.execute(table.select()).mappings().all())
                new.execute(sa.text("SELECT setval('submissions_id_seq', max(id)) FROM submissions"))


@pytest.mark.parametrize("dump", sorted(RELEASED.glob("store-*.sql")), ids=lambda path: path.stem)
def test_a_released_store_is_served(dump, location, tmp_path):
    """Its board has depth 3 and the public query q1. In its latest qrels a, b and c answer q1, q2 and q3."""
    restore(dump, location, tmp_path / "scratch")
    scored = {topic: {"a": 3, "b": 2, "c": 1} for topic in TOPICS}

    def ranked(view):
        return [(row["run"], row["summary"]["RR"]) for row in client.leaderboard("task", view=view).rows]

    with Server(location) as server, server.client("ek_not_a_secret") as client:
        assert sorted(token["team"] for token in client.admin.tokens()) == ["", "ants"]
        assert client.score({"d": ["y", "x"]}, "dev", "RR").summary == {"RR": 0.5}
        rules = client.rules("task")
        assert (rules["title"], rules["deadline"], rules["qrels_version"]) == ("A task", "2999-01-01T00:00:00Z", 2)
        assert (rules["public_viewing"], rules["daily_quota"], rules["description"]) == (False, None, "")
        assert client.admin.import_roster("task", ["ants", "Müller"])[0]["new"] is False
        client.admin.extend("task", "bees", "3000-01-01T00:00Z")
        statuses = {each["team"]: each["status"] for each in client.admin.results("task")}
        assert statuses == {"ants": "ranked", "bees": "ranked", "Müller": "never submitted"}
        assert client.admin.run("task", 1).to_dict() == scored
        for _ in range(2):
            # The list of the bees is x, c, b, a.
            assert ranked("public") == [("ants/scored", 1), ("bees/listed", 0)]
            assert [value for _, value in ranked("final")] == pytest.approx([(1 / 2 + 1 / 3) / 2] * 2)
            client.admin.rescore("task")
        assert client.submit(scored, "task", name="scored", team="ants", request_id="first").submission["id"] == 1
        assert client.submit(scored, "task", team="ants").submission["id"] == 4
        with pytest.raises(LimitError, match="quota of 3"):
            client.submit(scored, "task", team="ants")
        assert [each["id"] for each in client.submissions("task") if each["final"]] == [1, 2]
    with closing(Database(location)) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_qrels_and_boards_from_before_a_convention_score_as_they_did(location, tmp_path):
    """Both are of antique/test. For the board's q1 and q2, and the open qrels' d, a has grade 1 and b grade 4."""
    restore(RELEASED / "antique-0001.sql", location, tmp_path / "scratch")
    with Server(location) as server, server.client("ek_not_a_secret") as client:
        scores = client.score({"d": ["a", "b"]}, "old")
        assert (scores.summary["RR"], scores.summary["AP"]) == (1, 1)
        assert "delete them and register them again" in scores.notices[0]
        client.admin.rescore("task")
        for view in ("public", "final"):
            assert client.leaderboard("task", view=view).rows[0]["summary"]["RR"] == 1
        client.admin.delete_qrels("old")
        qrels = load_qrels({"d": {"a": 1, "b": 4}}).replace(dataset_id="antique/test")
        client.admin.register_qrels("old", qrels)
        assert client.score({"d": ["a", "b"]}, "old", "RR").summary == {"RR": 1 / 2}


def test_the_protocol_has_only_grown():
    """Made in protos/ by: buf build --exclude-source-info -o protocol.binpb"""
    command = [program("buf"), "breaking", "--against", RELEASED / "protocol.binpb"]
    done = subprocess.run(command, cwd=ROOT / "protos", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("content", "judged"),
    [
        ("qid,docno,human,score\nq,a,0,2\n", {"q": {"a": 2}}),
        ("user_id,query,item,label\n7,q,a,1\n", {"q": {"a": 1}}),
        ("q 0 a 1700000000\n", {"q": {"a": 1700000000}}),
        ("shoes,a\nhats,b\n", {"shoes": {"a": 1}, "hats": {"b": 1}}),
        ("".join(f"q d{n} {n}\n" for n in range(9)), {"q": {f"d{n}": n for n in range(9)}}),
    ],
)
def test_stored_qrels_open_although_they_would_now_be_doubted(content, judged):
    message = data_pb2.Qrels(file={"content": content.encode()})
    assert StoredQrels(freeze(message), "dev").rows().to_dict() == judged
    with pytest.raises(InputError):
        StoredQrels.checked("dev", message, 1000)
