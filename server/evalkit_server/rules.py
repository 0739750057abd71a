"""A board's rules: settled once, when it is created."""

import secrets
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalkit.core.errors import InputError, counted, samples
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.measures import Measure, parse_measures
from evalkit.remote.wire.settings import options_of
from evalkit.scoring.evaluator import Evaluator
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.evaluators import checked_measures
from evalkit_server.limits import Limits
from evalkit_server.names import checked_text
from evalkit_server.neighbours import Neighbour, earlier_third

DEFAULT_DEPTH = 1000
_UNFIT = {
    "latency": "each team would report its own times, from its own machines",
    "spans": "it judges whole documents",
}


def is_public(measure: Measure) -> bool:
    return measure.definition.aggregate != "sum" and not measure.definition.reveals_judged


def without_judgments(
    measures: Sequence[str] | None,
    rules: pb.Rules,
    collection: str | None = None,
    relevant: Iterable[tuple[str, str]] = (),
) -> Evaluator:
    """An evaluator on made-up judgments. It settles the measures and settings, whatever the real qrels hold."""
    made_up = list(relevant) or [("query", "document")]
    queries, docs = (Ids.from_strings(ids) for ids in zip(*made_up, strict=True))
    groups = Ids.from_strings(["group"] * len(docs))
    stand_in = Qrels.from_grouped_rows(queries, docs, np.ones(len(docs)), groups).replace(dataset_id=collection)
    options = options_of(rules.settings)
    options.update(strict=False, queries="judged")
    return Evaluator(stand_in, measures, **options)


def settled(name: str, asked: pb.Rules, qrels: Qrels | None, limits: Limits, others: Sequence[Neighbour]) -> pb.Rules:
    """The rules with every default filled in, so that neither later qrels nor an upgrade can change them."""
    if asked.settings.WhichOneof("query_set"):
        raise InputError("a board's queries are its public and private ones; leave out the choice of queries")
    if asked.settings.rank_by:
        raise InputError(f"{hint('rank_by')} is not a rule of a board; a team gives it when it submits a run")
    for measure in parse_measures(names) if (names := checked_measures(asked.measures, limits)) else ():
        if cause := _UNFIT.get(measure.definition.reads):
            raise InputError(f"a board cannot have the measure {measure.label}: {cause}")
    evaluator = without_judgments(names, asked, getattr(qrels, "dataset_id", None))
    if not is_public(evaluator.measures[0]):
        raise InputError(f"{evaluator.measures[0].label} would give away what is judged, so it cannot rank a board")
    topics = list(dict.fromkeys(asked.topics)) or (sorted(qrels.queries.tolist()) if qrels else [])
    if not topics:
        raise InputError("a board needs its topics, or qrels to take them from")
    limits.require("max_values", len(topics) * len(evaluator.measures))
    rules = pb.Rules(
        title=checked_text("title", asked.title or name),
        topics=topics,
        max_depth=asked.max_depth or DEFAULT_DEPTH,
        measures=asked.measures or [measure.label for measure in evaluator.measures],
        settings=asked.settings,
    )
    rules.settings.convention = evaluator.settings.convention
    for listed, members in zip(
        (rules.public_queries, rules.private_queries), _split(asked, topics, others), strict=True
    ):
        listed.SetInParent()
        listed.query_ids.extend(members)
    return rules


def texts_of_topics(texts: Mapping[str, str], rules: pb.Rules) -> tuple[dict[str, dict[str, str]], list[str]]:
    """What to store of the texts that an organiser sent, if any, and the notices."""
    if not texts:
        return {}, []
    kept = {topic: texts[topic] for topic in rules.topics if texts.get(topic)}
    if not kept:
        found = f"they are of {samples(sorted(texts))}, and the topics are {samples(rules.topics[:])}"
        raise InputError(f"none of the texts is a topic's: {found}")
    bare = [topic for topic in rules.topics if topic not in kept]
    notice = f"{counted(len(bare), 'topic has', 'topics have')} no text: {samples(bare)}"
    return {"topic_texts": kept}, [notice] * bool(bare)


def _split(asked: pb.Rules, topics: list[str], others: Sequence[Neighbour]) -> tuple[list[str], list[str]]:
    public, private = set(asked.public_queries.query_ids), set(asked.private_queries.query_ids)
    if unknown := sorted((public | private).difference(topics)):
        raise InputError(f"public and private queries must be among the topics, unlike {samples(unknown)}")
    if both := sorted(public & private):
        raise InputError(f"a query cannot be both public and private: {samples(both)}")
    if not asked.HasField("public_queries"):
        drawn = earlier_third(topics, others) or secrets.SystemRandom().sample(topics, len(topics) // 3)
        public = set(topics) - private if asked.HasField("private_queries") else set(drawn)
    if not asked.HasField("private_queries"):
        private = set(topics) - public
    if not private:
        raise InputError("final ranks come from the private queries, and there are none")
    return [topic for topic in topics if topic in public], [topic for topic in topics if topic in private]
