"""The documents or queries of ir_datasets as a table. A record's first field is its id."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from evalkit.inputs.column_names import usual_names
from evalkit.inputs.datasets import dataset_id, fetching
from evalkit.inputs.table_reader import InputTable, Rows, open_table

_RECORDS_AT_ONCE = 1 << 14


class DatasetTable(InputTable):
    """With `default_text`, the columns `texts` together hold each record's `default_text()`, if it has one.

    A title that this text starts with keeps a column of its own, for the features of each field.
    """

    def __init__(self, dataset: Any, part: str, *, default_text: bool) -> None:
        self._dataset, kind = dataset, getattr(dataset, f"{part}_cls")()
        self._records: Callable[[], Iterable[Any]] = getattr(dataset, f"{part}_iter")
        names = [name for name, annotation in kind.__annotations__.items() if annotation in (str, int, float)]
        self.texts: list[str] = []
        if default_text and hasattr(kind, "default_text"):
            if part == "docs":
                body = next((name for name in usual_names("text") if name in kind._fields), "text")
                self.texts = [*[name for name in ("title", "headline") if name in names][:1], body]
            else:
                names, self.texts = names[:1], ["text"]
        super().__init__(dataset_id(dataset) or "the collection", list(dict.fromkeys([*names, *self.texts])))

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        with fetching(self.name, "the collection"):
            records = iter(self._records())
            while batch := list(islice(records, _RECORDS_AT_ONCE)):
                texts = (
                    dict(zip(self.texts, zip(*map(self._texts, batch), strict=True), strict=True)) if self.texts else {}
                )
                cells = {name: list(texts.get(name) or (getattr(each, name) for each in batch)) for name in columns}
                yield partial(open_table(cells, name=self.name).read)

    def keep_to(self, ids: Sequence[str]) -> None:
        """Look these documents up in the collection's store, instead of reading them all."""
        self._records = lambda: self._dataset.docs_store().get_many_iter(ids)

    def _texts(self, record: Any) -> tuple[str, ...]:
        text = record.default_text() or ""
        if len(self.texts) == 1:
            return (text,)
        title = getattr(record, self.texts[0]) or ""
        return (
            (title, text[len(title) :]) if text.startswith((f"{title} ", f"{title}\n")) or text == title else ("", text)
        )
