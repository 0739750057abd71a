"""The two kinds of judge: a language model behind a URL, and a Python function."""

import inspect
import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, counted
from evalkit.core.model_marks import Mark
from evalkit.core.options import declared, defaults, hint, refuse_unused
from evalkit.judging.judge_options import ChatOptions, FunctionOptions, PromptOptions
from evalkit.judging.prompt import Prompt, number_in
from evalkit.judging.reply_cache import Answer
from evalkit.judging.scale import read_scale
from evalkit.live.calls import Pace
from evalkit.live.journal import digest
from evalkit.live.secrets import Secrets

# A large model on a small machine reads a long document slowly.
_USUAL_TIMEOUT = 120


class Question(NamedTuple):
    query: str
    description: str
    document: str
    query_id: str
    doc_id: str


class Judge(ABC):
    """`recipe` is all but the model and the texts that decides a grade. `most_chars` of a document are read."""

    model: str
    recipe: dict[str, Any]
    pace: Pace
    resources: AbstractContextManager[Any]
    prompt: Prompt | None = None
    most_chars: int | None = None

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.scale, self._secrets = read_scale(options.get("scale")), Secrets()

    @cached_property
    def mark(self) -> Mark:
        return Mark(self.model, digest(self.recipe)[:8], (min(self.scale), max(self.scale)))

    @abstractmethod
    def key(self, question: Question) -> str:
        """Under which its answer is cached."""

    @abstractmethod
    def ask(self, questions: Sequence[Question]) -> tuple[list[Answer], int]:
        """With the tokens that they took, or 0 if that is not known."""

    def grade(self, answer: Answer) -> int | None:
        return int(answer.number) if answer.number is not None and answer.number in self.scale else None

    def text(self, question: Question) -> str:
        """As the model reads it."""
        return self.prompt.filled(*question[:3]) if self.prompt else f"{question.query}\n{question.document}"

    def _use_prompt(self, options: Mapping[str, Any]) -> dict[str, Any]:
        self.prompt = Prompt(options.get("prompt"), self.scale, "scale" in options)
        self.most_chars = options.get("max_chars", defaults(PromptOptions)["max_chars"])
        return {"template": self.prompt.template, "max_chars": self.most_chars}

    def _answer(self, reply: str, is_cut: bool = False) -> Answer:
        if (number := number_in(reply, is_cut)) is not None:
            return Answer(number)
        return Answer(None, (self._secrets.excerpt(reply) or "nothing") + " (it ran out of tokens)" * is_cut)


class ChatJudge(Judge):
    def __init__(self, url: str, model: str, options: Mapping[str, Any]) -> None:
        from evalkit.live.chat import Chat

        super().__init__(options)
        refuse_unused(options, declared(FunctionOptions), "is for a function, not for a URL")
        self.model, self.pace = model, Pace.of({"timeout": _USUAL_TIMEOUT, **options}, is_service=True)
        self._chat = Chat(url, model, options, self.pace.timeout, self._secrets)
        self.resources = self._chat.resources
        self.recipe = self._use_prompt(options) | {"request": self._chat.fields | {"model": None}}

    def key(self, question: Question) -> str:
        return digest([self._chat.fields, self.text(question)])[:32]

    def ask(self, questions: Sequence[Question]) -> tuple[list[Answer], int]:
        (question,) = questions
        reply = self._chat.ask(self.text(question))
        return [self._answer(reply.text, reply.is_cut)], reply.tokens


class FunctionJudge(Judge):
    """The function takes a query's and a document's text; or, if that is what its parameter is called, a `prompt`."""

    def __init__(self, function: Any, model: str | None, options: Mapping[str, Any]) -> None:
        from evalkit.live.function import Function, Imported

        self._thresholds = _thresholds(options.get("thresholds"))
        super().__init__({"scale": f"0-{len(self._thresholds)}", **options} if self._thresholds else options)
        if self._thresholds and len(self.scale) != len(self._thresholds) + 1:
            wanted = counted(len(self.scale) - 1, "number")
            raise InputError(f"the scale has {len(self.scale)} grades, so {hint('thresholds')} takes {wanted}")
        refuse_unused(options, declared(ChatOptions), "is for a URL, not for a function")
        name, found = function if isinstance(function, Imported) else ("", function)
        if not callable(found):
            raise InputError(f"the judge is a function, or a {hint('url')} and a {hint('model')}")
        self.model = model or name or getattr(found, "__name__", type(found).__name__).strip("<>")
        self.recipe, takes_prompt = {"thresholds": self._thresholds}, False
        with suppress(TypeError, ValueError):
            takes_prompt = next(iter(inspect.signature(found).parameters), "") == "prompt"
        if takes_prompt:
            self.recipe |= self._use_prompt(options)
        else:
            refuse_unused(options, ["prompt"], "is for a URL, or for a function whose parameter is called prompt")
            self.recipe["max_chars"] = self.most_chars = options.get("max_chars")
        self.pace, given = Pace.of(options, is_service=False), ["prompt"] if takes_prompt else ["query", "document"]
        columns = ("description", "query_id", "doc_id")
        self._function = Function(found, columns, options, self.pace.timeout, self._secrets, given, "grade")
        self.resources, self.recipe["function"] = self._function.resources, digest(self._function.identity)

    def key(self, question: Question) -> str:
        """Scores are cached, so other thresholds cost nothing."""
        return digest([self.model, self.recipe["function"], self._cells(question)])[:32]

    def ask(self, questions: Sequence[Question]) -> tuple[list[Answer], int]:
        return [self._of_value(each) for each in self._function.ask(list(map(self._cells, questions)))[0]], 0

    def grade(self, answer: Answer) -> int | None:
        if not self._thresholds or answer.number is None:
            return super().grade(answer)
        return list(self.scale)[bisect_right(self._thresholds, answer.number)]

    def _cells(self, question: Question) -> dict[str, str]:
        return {it: self.text(question) if it == "prompt" else getattr(question, it) for it in self._function.used}

    def _of_value(self, value: Any) -> Answer:
        """A number, also as an array or a tensor of one; `{"grade": n}`; or a language model's reply."""
        value = value.tolist() if hasattr(value, "tolist") else value
        value = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
        value = value.get("grade", value) if isinstance(value, Mapping) else value
        if isinstance(value, str):
            return self._answer(value)
        # On a longer scale, True is not the grade 1.
        if isinstance(value, Real) and not (isinstance(value, bool) and list(self.scale) != [0, 1]):
            with suppress(OverflowError):
                if math.isfinite(value):
                    return Answer(float(value))
        return Answer(None, self._secrets.excerpt(repr(value)))


def _thresholds(given: Any) -> list[float]:
    if given is None:
        return []
    with suppress(ValueError, TypeError):
        parts = given.split(",") if isinstance(given, str) else [given] if isinstance(given, Real) else given
        numbers = [float(each) for each in parts]
        if numbers and all(map(math.isfinite, numbers)) and all(low < high for low, high in pairwise(numbers)):
            return numbers
    raise InputError(f"thresholds are rising numbers, as in {hint('thresholds', '0.3,0.6,0.9')}")
