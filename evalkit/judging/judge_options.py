"""The options of judging, apart from the code so that `--help` stays quick."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, TypedDict

from evalkit.core.options import Option
from evalkit.inputs.options import TextReading
from evalkit.live.options import HttpOptions, PaceOptions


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


class PromptOptions(TypedDict, total=False):
    prompt: Annotated[
        str | PathLike[str] | None,
        Option("your own, with {query} and {document}, and perhaps {description} and {scale}", "FILE"),
    ]
    max_chars: Annotated[int | None, Option("of a document, to put in a prompt", "N", 12_000, least=1)]


class ChatOptions(HttpOptions, total=False):
    api_key_env: Annotated[
        str | None,
        Option("the variable with the key (default: OPENAI_API_KEY, for loopback, OpenAI and OPENAI_BASE_URL)", "NAME"),
    ]
    params: Annotated[
        str | Mapping[str, Any] | None,
        Option("""further fields of each request, as in '{"max_tokens": 50, "temperature": null}'""", "JSON"),
    ]


class FunctionOptions(TypedDict, total=False):
    thresholds: Annotated[
        str | float | Sequence[float] | None,
        Option("a function's least scores for the grades 1, 2 and so on", "A,B,..."),
    ]
    batch_size: Annotated[int | None, Option("give the function lists of up to N texts", "N", least=1)]


class CacheOptions(TypedDict, total=False):
    cache: Annotated[
        str | PathLike[str] | None,
        Option("keep answers in this file, or none (default: evalkit-judge.cache beside the output)", "FILE"),
    ]
    retry_invalid: Annotated[bool | None, Option("ask again where a cached reply is not a grade")]


class ModelOptions(PromptOptions, ChatOptions, FunctionOptions, CacheOptions, PaceOptions, total=False):
    """They are of no use to people."""


class JudgeOptions(ModelOptions, ScaleOptions, TextOptions, total=False):
    """Of `evalkit.judge`."""
