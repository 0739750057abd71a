"""The options of judging, apart from the code so that `--help` stays quick."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from evalkit.core.options import Option
from evalkit.inputs.options import TextReading


class ScaleOptions(TypedDict, total=False):
    scale: Annotated[
        str | Mapping[int, str] | None,
        Option("the grades, as in 0-4 or '0=Wrong,1=Right: it answers the query' (default: 0 to 3)", "SCALE"),
    ]


class TextOptions(TextReading, total=False):
    """Where in a collection the texts to judge are."""

    queries: Annotated[str | Any | None, Option("queries or TREC topics, in place of the collection's own", "SOURCE")]
    query_field: Annotated[str | None, Option("the column or topic field that is the query's text", "NAME")]
    fields: Annotated[str | Sequence[str] | None, Option("a text of the documents (default: title and body)", "NAME")]
