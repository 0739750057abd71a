"""Have a model label a pool, asking only what the cache cannot answer."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from evalkit.core.errors import InputError
from evalkit.core.ids import Ids
from evalkit.core.model_marks import model_notices, repeated
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, hint
from evalkit.core.qrels import Qrels
from evalkit.inputs.formats import find_format
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.output_folder import file_digest
from evalkit.judging.judge_options import JudgeOptions, TextOptions
from evalkit.judging.judges import ChatJudge, FunctionJudge, Judge
from evalkit.judging.model_labels import ModelLabels
from evalkit.judging.pairs import Pairs, read_pairs
from evalkit.judging.reply_cache import USUAL_NAME, ReplyCache
from evalkit.judging.survey import Survey
from evalkit.runs.write import write_qrels


@warns
def judge(
    pool: Any,
    function: Callable[..., Any] | Any | None = None,
    *,
    collection: Any = None,
    url: str | None = None,
    model: str | Callable[..., Any] | None = None,
    out: PathLike | None = None,
    force: bool = False,
    dry_run: bool = False,
    **options: Unpack[JudgeOptions],
) -> ModelLabels:
    """Have a language model or a function grade each query and document of a pool.

    A reply that is not a grade on the scale leaves its pair unjudged, as does a call that fails. If the model seems
    dead or gives no grades, the calls stop with an `UnfinishedError`, and what was answered stays in the cache.

    A reply counts if it is a bare number, or starts or ends with `{"grade": n}` and names no other grade. Code fences
    and `<think>` parts are passed over. Each text goes into the prompt as one JSON string, with the prompt's tags and
    the usual chat tokens escaped. The temperature is 0 unless `params` say otherwise. Answers are cached under a digest
    of the model's name, the request's fields, the prompt and the texts. A dry run takes four bytes for a token.

    Args:
        pool: what `pool` returned or wrote, qrels, or any table of queries and documents. For a sample, the model
            labels all of the pool that it was drawn from.
        function: plain or async, of a query's and a document's text, or of one parameter called `prompt`. It returns a
            grade, a reply that holds one, or a score for `thresholds`. It may also take `description`, `query_id` and
            `doc_id` by name.
        collection: where the texts are, unless the pool is a sheet that holds them.
        url: of an OpenAI-compatible API, such as `http://localhost:11434/v1`. No text goes anywhere else.
        model: its name there. A function's answers are cached only under a name, as its code hides its weights.
        out: where to write the labels as qrels. The cache lies in the same folder, unless `cache` names another file.
        dry_run: only count the calls and their tokens.

    >>> texts = [{"query": "q", "doc": "a", "query_text": "tea", "text": "green tea"}]
    >>> judge(texts, lambda query, document: 3 * (query in document)).qrels.to_dict()
    {'q': {'a': 3}}
    """
    given, path = checked(JudgeOptions, options), None if out is None else os.fspath(out)
    if force and out is None:
        raise InputError(f"{hint('force', True)} needs {hint('out')}")
    if callable(model) and function is None:
        function, model = model, None
    judge = _judge(function, url, model, given)
    cache = ReplyCache(_cache_path(path, given.get("cache"), is_named=model is not None))
    if cache.path is None and given.get("retry_invalid"):
        raise InputError(f"{hint('retry_invalid', True)} is for cached replies, and there is no cache")
    if path is not None and not dry_run:
        force = force or (os.path.isfile(path) and cache.has_note(_output_note(path, judge)))
        check_output(path, force=force, inputs=[pool, cache.path])
    pairs = read_pairs(pool, collection, whole=True, **among(TextOptions, given))
    inputs = [*pairs.inputs, given.get("prompt"), cache.path]
    if path is not None:
        # What cannot be written is refused before anything is paid for.
        check_output(path, force=True, inputs=inputs)
        write_qrels(_qrels(pairs, np.zeros(len(pairs)), judge), os.devnull, format=find_format(None, path)[0])
    survey = Survey(pairs, judge, cache, given)
    if dry_run:
        return survey.plan()
    with judge.resources, cache:
        cache.note({"model": judge.model, "prompt": judge.mark.prompt, **judge.recipe})
        labels, grades = survey.carry_out()
        if not np.isnan(grades).all():
            qrels = _qrels(pairs, grades, judge)
            labels.qrels = qrels.replace(notices=model_notices(qrels.name, qrels.judged_by))
        if path is not None and labels.qrels is not None:
            write_qrels(labels.qrels, path, force=force, inputs=inputs)
            if os.path.isfile(path):
                cache.note(_output_note(path, judge))
    return labels


def _judge(function: Any, url: str | None, model: Any, options: Mapping[str, Any]) -> Judge:
    if model is not None and not (isinstance(model, str) and model.strip() and len(model) < 256):
        raise InputError(f"{hint('model')} is a name of up to 255 characters")
    if function is not None and url is None:
        return FunctionJudge(function, model, options)
    if function is not None:
        raise InputError(f"the judge is a function or a {hint('url')}, not both")
    if not url or model is None:
        example = hint("url", "http://localhost:11434/v1")
        raise InputError(f"a model needs both {hint('url')} and {hint('model')}, as in {example}; there is no default")
    return ChatJudge(url, model, options)


def _cache_path(out: str | None, cache: Any, is_named: bool) -> str | None:
    if cache == "none" or (cache is None and (out is None or not is_named)):
        return None
    if not is_named:
        raise InputError(f"a function's code does not show which model it runs; to cache, name it with {hint('model')}")
    if cache is not None and out is not None and os.path.realpath(cache) == os.path.realpath(out):
        raise InputError(f"{hint('cache')} and {hint('out')} name one file")
    if cache is not None:
        return str(os.fspath(cache))
    is_stream = out is None or (os.path.exists(out) and not os.path.isfile(out))
    return os.path.join("" if is_stream else os.path.dirname(out or ""), USUAL_NAME)


def _output_note(path: str, judge: Judge) -> dict[str, Any]:
    return {"output": file_digest(Path(path)), "by": str(judge.mark)}


def _qrels(pairs: Pairs, grades: Any, judge: Judge) -> Qrels:
    rows = np.flatnonzero(~np.isnan(grades))
    queries, docs = (Ids.from_strings(ids).take(rows) for ids in (pairs.queries, pairs.docs))
    marks = repeated(str(judge.mark), len(rows))
    return Qrels.from_rows(queries, docs, grades[rows], name="the model's qrels", judged_by=marks)
