"""The options of judging, apart from the code so that `--help` stays quick."""

from collections.abc import Sequence
from typing import Annotated, Any

from evalkit.core.options import Option
from evalkit.inputs.options import TextReading


class TextOptions(TextReading, total=False):
    """Where in a collection the texts to judge are."""

    queries: Annotated[str | Any | None, Option("queries or TREC topics, in place of the collection's own", "SOURCE")]
    query_field: Annotated[str | None, Option("the column or topic field that is the query's text", "NAME")]
    fields: Annotated[str | Sequence[str] | None, Option("a text of the documents (default: title and body)", "NAME")]
