"""Spans.

These need qrels that mark answers within documents, and follow Chroma's evaluation of chunking (Smith and Troynikov,
2024).
"""

from typing import Annotated, TypeAlias

from evalkit.core.arrays import Floats
from evalkit.measures.answers import AnswerRanking
from evalkit.measures.parameters import MAX_CUTOFF, Within
from evalkit.measures.ranking import share
from evalkit.measures.registry import measure

Budget: TypeAlias = Annotated[int, Within(1, MAX_CUTOFF)] | None


@measure("SpanRecall", reads="spans", adds_up=True)
def span_recall(ranking: AnswerRanking, k: int | None = None, chars: Budget = None, rel: float = 1) -> Floats:
    """The share of the answers' characters that the first k chunks hold.

    With chars=1500, chunks are taken from the top until they have that many characters, and the last one is cut.
    Large chunks win at a fixed k, so compare chunkers on such a budget. With ranges of pages, it counts pages.
    """
    found, _, wanted = ranking.characters(k, chars, rel)
    return share(found, wanted)


@measure("SpanPrecision", reads="spans", adds_up=True)
def span_precision(ranking: AnswerRanking, k: int | None = None, chars: Budget = None, rel: float = 1) -> Floats:
    """The answers' characters that the first k chunks hold, over the summed lengths of those chunks.

    Text that two chunks share is found once and paid for twice. `chars` is as for SpanRecall.
    """
    found, retrieved, _ = ranking.characters(k, chars, rel)
    return share(found, retrieved)


@measure("SpanIoU", reads="spans")
def span_overlap(ranking: AnswerRanking, k: int | None = None, chars: Budget = None, rel: float = 1) -> Floats:
    """The answers' characters that the first k chunks hold, over the chunks' lengths plus the characters missed.

    `chars` is as for SpanRecall.
    """
    found, retrieved, wanted = ranking.characters(k, chars, rel)
    return share(found, retrieved + wanted - found)
