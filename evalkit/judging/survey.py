"""Put a pool's pairs to a judge: each distinct text once, and none that the cache has answered."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import counted, shown
from evalkit.core.options import hint
from evalkit.judging.judges import FunctionJudge, Judge, Question
from evalkit.judging.model_labels import CAUSES, ModelLabels
from evalkit.judging.pairs import Pairs
from evalkit.judging.reply_cache import Answer, ReplyCache
from evalkit.live.calls import Failure, UnfinishedError, call_all

# Of UTF-8, for English prose under the usual tokenizers.
_BYTES_PER_TOKEN = 4
# With these an API turns down one prompt, as too long or against its policy.
_TURNED_DOWN = (400, 413, 422)


class Survey:
    def __init__(self, pairs: Pairs, judge: Judge, cache: ReplyCache, options: Mapping[str, Any]) -> None:
        self._pairs, self._judge, self._cache = pairs, judge, cache
        self._texts = [pairs.text(name) for name in ("query_text", "description", "title", "text")]
        self._keys: list[str | None] = []
        self._rows: dict[str, int] = {}
        self._cached = cut = 0
        for row in range(len(pairs)):
            question, is_cut = self._question(row)
            self._keys.append(key := judge.key(question) if question.query.strip() and question.document else None)
            cut += is_cut
            answer = cache.answers.get(key or "")
            if answer and not (options.get("retry_invalid") and judge.grade(answer) is None):
                self._cached += 1
            elif key:
                self._rows.setdefault(key, row)
        self._has_grade = any(self._grade(key) is not None for key in self._keys)
        keys, size = list(self._rows), options.get("batch_size", 1)
        self._batches = [keys[first : first + size] for first in range(0, len(keys), size)]
        self._notices = list(pairs.notices)
        if cut:
            documents = counted(cut, "pair's document is", "pairs' documents are")
            self._notices.append(f"{documents} cut to {judge.most_chars:,} characters; see {hint('max_chars')}")

    def plan(self) -> ModelLabels:
        texts = (self._judge.text(self._question(row)[0]) for row in self._rows.values())
        first = next(texts, None)
        size = len((first or "").encode(errors="replace")) + sum(len(it.encode(errors="replace")) for it in texts)
        labels = self._labels({}, round(size / _BYTES_PER_TOKEN), skipped=self._rows)[0]
        labels.is_dry_run, labels.example = True, first
        return labels

    def carry_out(self) -> tuple[ModelLabels, Floats]:
        """With each pair's grade, or NaN."""
        failures: dict[str, str] = {}
        tokens = answered = 0
        try:
            with closing(call_all(self._attempt, self._batches, self._judge.pace, "calls")) as outcomes:
                for batch, outcome in outcomes:
                    if isinstance(outcome, Failure | str):
                        failures |= dict.fromkeys(batch, str(outcome))
                        continue
                    for key, answer in zip(batch, outcome[0], strict=True):
                        self._cache.add(key, answer)
                        self._has_grade |= self._judge.grade(answer) is not None
                    tokens, answered = tokens + outcome[1], answered + len(batch)
                    if not self._has_grade and self._judge.pace.max_failures <= answered < len(self._rows):
                        last = f"the last was {_described(outcome[0][-1])}{self._remedy(outcome[0][-1])}"
                        raise UnfinishedError(f"no reply is a grade (see {hint('max_failures')}); {last}")
        except UnfinishedError as stop:
            done = f"{answered:,} of {counted(len(self._rows), 'new pair')}"
            fix = "; run it again to ask the rest" * bool(self._cache.path and self._has_grade)
            raise UnfinishedError(f"stopped with answers to {done}: {stop}{fix}") from None
        return self._labels(failures, tokens or None)

    def _attempt(self, batch: list[str]) -> tuple[list[Answer], int] | str:
        """Prompts that are turned down are all that a second run asks, and must not make a sound model seem dead."""
        try:
            return self._judge.ask([self._question(self._rows[key])[0] for key in batch])
        except Failure as failure:
            if failure.status in _TURNED_DOWN and self._has_grade:
                return str(failure)
            raise

    def _question(self, row: int) -> tuple[Question, bool]:
        """And whether its document is cut."""
        query, description, title, text = (column[row] for column in self._texts)
        document = f"{title}\n{text}".strip()
        read = document[: self._judge.most_chars]
        return Question(query, description, read, self._pairs.queries[row], self._pairs.docs[row]), read != document

    def _grade(self, key: str | None) -> int | None:
        return self._judge.grade(answer) if (answer := self._cache.answers.get(key or "")) else None

    def _labels(self, failures: Mapping[str, str], tokens: int | None, skipped: Any = ()) -> tuple[ModelLabels, Floats]:
        grades, unjudged = list(map(self._grade, self._keys)), []
        firsts: dict[str, str] = {}
        for query, doc, key, grade in zip(self._pairs.queries, self._pairs.docs, self._keys, grades, strict=True):
            if grade is not None or key in skipped:
                continue
            if key is None:
                cause, detail, fix = "no_text", "", ""
            elif key in failures:
                cause, detail, fix = "failed", failures[key], "; run it again to ask those"
            else:
                answer = self._cache.answers[key]
                cause, detail, fix = "invalid", _described(answer), self._remedy(answer)
            unjudged.append({"query": query, "doc": doc, "cause": cause, "detail": detail})
            firsts.setdefault(cause, f"{shown(doc)} for query {shown(query)}" + f": {detail}" * bool(detail) + fix)
        judge, counts = self._judge, Counter(grades)
        by_grade = {grade: counts[grade] for grade in judge.scale}
        spent = self._cached, len(self._batches), tokens
        labels = ModelLabels(judge.mark, judge.recipe, len(grades), None, by_grade, unjudged, *spent, self._notices)
        scale = f" from {min(judge.scale)} to {max(judge.scale)}"
        for cause, first in firsts.items():
            pairs = counted(labels.counts[cause], "pair stays", "pairs stay")
            labels.notices.append(f"{pairs} unjudged, as {CAUSES[cause]}{scale * (cause == 'invalid')}; first {first}")
        return labels, np.array(grades, np.float64)

    def _remedy(self, answer: Answer) -> str:
        if isinstance(self._judge, FunctionJudge) and answer.number is not None:
            return f"; {hint('thresholds')} turns scores into grades, and {hint('scale')} names other grades"
        return f"; {hint('retry_invalid', True)} asks those again" * bool(self._cache.path)


def _described(answer: Answer) -> str:
    return answer.reply if answer.number is None else f"{answer.number:g}"
