"""Where the texts of queries and documents come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalkit.comparing.topics import topics_to_show
from evalkit.core.errors import counted, samples
from evalkit.core.notices import quoting
from evalkit.core.options import hint, refuse_unused
from evalkit.core.qrels import Qrels
from evalkit.explaining.cards import fill_cards
from evalkit.explaining.cases import Case
from evalkit.inputs.collection_folder import find_file
from evalkit.inputs.files import in_encoding
from evalkit.retrieval.analyzer import Analyzer
from evalkit.retrieval.collections.collection import is_folder, load_collection

# Of ranked documents, over all runs and queries. Each takes up to 0.5 kB of a page.
MAX_SHOWN = 200_000


class TextSources:
    """Made before the runs are scored, so that a wrong name fails early.

    A folder that is named as the qrels lends its documents. An ir_datasets id does not, as that could start a download
    of many gigabytes.
    """

    def __init__(self, qrels: Any, options: Mapping[str, Any], notices: list[str]) -> None:
        self._options, self._notices, self._qrels = options, notices, qrels
        source, encoding = options.get("collection"), options.get("encoding")
        if source is None and is_folder(qrels) and find_file(Path(qrels), "documents"):
            source = qrels
        self._collection = None if source is None else load_collection(source, encoding=encoding)
        if self._collection is None:
            refuse_unused(options, ["fields"], f"chooses among the texts of a {hint('collection')}")
        Analyzer.create(options.get("language"))
        self.inputs = [] if self._collection is None else self._collection.inputs
        self._queries: Mapping[str, str] = {}
        if (topics := options.get("topics")) is not None:
            self._queries = topics_to_show(in_encoding(topics, encoding), None, notices)

    def fill(self, cases: Sequence[Case], qrels: Qrels) -> None:
        texts = self._queries or self._own_queries(qrels)
        for case in cases:
            case.text = " ".join(texts.get(case.query, "").split())
        shown = ((case.words, [case.cards[number] for number in sorted(case.shown)]) for case in cases)
        self._notices += fill_cards(shown, self._collection, *map(self._options.get, ("fields", "language")))
        if unmarked := [case.query for case in cases if not case.words and self._needs_words(case)]:
            count = counted(len(unmarked), "query that is shown has", "queries that are shown have")
            lack = f"{count} no text, so no words are marked ({hint('topics')} gives the texts)"
            self._notices.append(quoting(lack, samples(unmarked)))

    def _needs_words(self, case: Case) -> bool:
        is_expected = self._options.get("topics") is not None or self._options.get("language") is not None
        return is_expected or any(card.text and card.answers is None for card in case.cards)

    def _own_queries(self, qrels: Qrels) -> Mapping[str, str]:
        texts = topics_to_show(None, qrels.dataset_id or self._qrels, self._notices)
        if texts or self._collection is None or self._collection.queries is None:
            return texts
        return topics_to_show(self._collection, None, self._notices)
