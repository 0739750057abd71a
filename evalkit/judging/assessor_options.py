"""The options of judging by people, apart from the code so that `--help` stays quick."""

import os
from typing import Annotated, TypedDict

from evalkit.core.options import Option
from evalkit.judging.judge_options import ScaleOptions, TextOptions


class GuideOptions(TypedDict, total=False):
    """What the judging page says besides the scale."""

    title: Annotated[str | None, Option("of the judging page (default: the pool's name)", "TEXT")]
    guidelines: Annotated[str | os.PathLike[str] | None, Option("plain text that the page shows to assessors", "FILE")]
    language: Annotated[str | None, Option("whose forms of the query's words are marked", "NAME", "english")]


class SharingOptions(TypedDict, total=False):
    """How several assessors share a pool."""

    overlap: Annotated[float | None, Option("the share of the pairs that several assessors judge", "SHARE", 0)]
    overlap_assessors: Annotated[int | None, Option("how many judge each of those", "N", 2, least=2)]
    hold_minutes: Annotated[float | None, Option("how long an unanswered pair stays with its assessor", "N", 30)]


class PageOptions(TextOptions, ScaleOptions, GuideOptions, total=False):
    """For one person's judging page."""


class TeamOptions(PageOptions, SharingOptions, total=False):
    """For a pool on a server."""
