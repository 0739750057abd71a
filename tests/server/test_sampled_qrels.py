"""A server treats sampled qrels, and people's labels that leave gaps, as local scoring does."""

import pytest

import evalkit
from tests.measures import test_inferred as inferred

pytestmark = pytest.mark.server

QRELS = {f"q{number}": {"a": 1, "b": -1, "c": 0} for number in range(8)}
RUN = {query: ["b", "a"] for query in QRELS}


def test_undrawn_documents_are_not_judged(client):
    client.admin.register_qrels("drawn", QRELS)
    for qrels in ("drawn", QRELS):
        scores = client.score(RUN, qrels)
        assert scores.summary["Judged@10"] == 0.5
        assert scores.notices[0].startswith("the qrels are a sample")
    assert client.compare([RUN, RUN], "drawn", "RR").notices[0].startswith("the qrels are a sample")


def test_people_must_cover_the_model(client):
    model, human = {query: {"a": 1, "b": 0} for query in QRELS}, {query: {"a": 1} for query in QRELS}
    for ask, run in ((client.score, RUN), (client.compare, [RUN, RUN])):
        with pytest.raises(evalkit.InputError, match="people did not judge 8 documents"):
            ask(run, model, "RR", human_qrels=human)


def test_a_shared_task_tells_its_organiser_and_its_final_board(task):
    qrels = {topic: grades | {task.docs[0]: -1} for topic, grades in task.qrels.items()}
    assert "the qrels are a sample" in repr(task.create(qrels=qrels))
    task.ants.submit(task.run(0), task.name, name="run")
    assert "the qrels are a sample" not in repr(task.ants.leaderboard(task.name))
    task.admin.close_board(task.name)
    task.admin.reveal(task.name)
    assert "the qrels are a sample" in repr(task.ants.leaderboard(task.name))


def test_strata_reach_the_server_in_every_form(client, write):
    file = write("qrels.txt", inferred.QRELS)
    frame = evalkit.load_qrels(file).to_pandas()
    client.admin.register_qrels("strata-file", file)
    client.admin.register_qrels("strata-frame", frame)
    for qrels in ("strata-file", "strata-frame", file, frame):
        found = client.score(inferred.RUN, qrels, list(inferred.EXPECTED)).summary
        assert found == pytest.approx(inferred.EXPECTED, rel=1e-4)
