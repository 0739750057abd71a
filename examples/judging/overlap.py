"""A stand-in for a model, so that the examples run with no server."""

import re


def grade(query, document):
    """From 0 to 3, by the share of the query's words that the document has."""
    wanted, found = (set(re.findall(r"\w{3,}", text.lower())) for text in (query, document))
    return round(3 * len(wanted & found) / max(len(wanted), 1))
