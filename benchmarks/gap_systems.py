"""A retriever and a judge for `benchmarks.gaps` that take next to no time."""

RANKING = [f"d{number}" for number in range(100)]


def retrieve(query):
    return RANKING


def grade(query, document):
    return len(document) % 4
