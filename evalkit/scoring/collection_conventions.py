"""The convention of each collection of ir_datasets that has qrels."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from evalkit.scoring.conventions import CONVENTIONS, DEFAULT_MEASURES, Convention


class Family(NamedTuple):
    """`patterns` are of ids. `measures` and `threshold` are given where they are not the convention's."""

    patterns: str
    convention: str = "default"
    measures: tuple[str, ...] = ()
    threshold: float | None = None


def _led_by(*official: str) -> tuple[str, ...]:
    return (*official, *DEFAULT_MEASURES)


_CAST_2020 = ("nDCG@3", "AP(rel=2)", "RR(rel=2)", "R(rel=2)@1000")

# The first match holds.
FAMILIES = (
    Family("antique/*", "antique"),
    Family("beir/*", "beir"),
    Family("bright/*-long", "bright", ("Success@1", "R@1")),
    Family("bright/*", "bright"),
    Family("clinicaltrials/*/trec-ct-*", "trec-ct"),
    Family("clueweb*/diversity", "trec-diversity"),
    Family("clueweb*/trec-web-201?", measures=_led_by("ERR@20", "nDCG(dcg='exp-log2')@20")),
    Family("codec codec/* kilt/codec*", "codec"),
    Family("codesearchnet/challenge", "codesearchnet"),
    Family("highwire/*", "trec-genomics"),
    Family("lotte/*", "lotte"),
    Family("msmarco-passage*/trec-dl-* msmarco-document/trec-dl-hard*", "trec-dl"),
    Family("msmarco-document*/trec-dl-*", "trec-dl", DEFAULT_MEASURES, threshold=1),
    Family("msmarco-document/orcas", measures=_led_by("nDCG")),
    Family("msmarco-passage/* mmarco/* neumarco/*", "msmarco"),
    Family("msmarco-document* msmarco-passage-v2/*", "msmarco", ("RR@100", "R@100", "RR@10")),
    Family("mr-tydi/*", measures=_led_by("RR@100")),
    Family("csl/* hc4/* neuclir/*", measures=_led_by("nDCG@20")),
    Family("argsme/* clueweb12/touche-* wapo/*/trec-news-*", measures=_led_by("nDCG@5")),
    Family("trec-cast/v0/* trec-cast/v1/2019*", measures=_led_by("nDCG@3")),
    Family("trec-cast/*", measures=_CAST_2020, threshold=2),
    Family("trec-tot/*", measures=_led_by("nDCG@1000")),
    Family("tweets2013-ia/*", measures=_led_by("P@30")),
    # Every positive grade is relevant. They are listed so that a test can tell when ir_datasets gains a family.
    Family(
        "aol-ia aquaint/* car/* clinicaltrials/*/trec-pm-* clirmatrix/* clueweb09/*-2009 clueweb12/b13/* "
        "codesearchnet/* cord19/* cranfield disks45/* dpr-w100/* gov/* gov2/* istella22/* medline/* miracl/* "
        "msmarco-qna/* nano-beir/* natural-questions/* nfcorpus/* nyt/* pmc/* sara touche-image/* trec-arabic/* "
        "trec-fair* trec-mandarin/* trec-robust04* trec-spanish/* tripclick/* vaswani wapo/*/trec-core-* wikiclir/* "
        "wikir/*"
    ),
)


def family_of(dataset_id: str) -> Family | None:
    matches = (each for each in FAMILIES for pattern in each.patterns.split() if fnmatchcase(dataset_id, pattern))
    return next(matches, None)


def convention_of(dataset_id: str | None) -> tuple[str, Convention]:
    """Its name, and the convention with the collection's own measures and threshold."""
    family = (family_of(dataset_id) if dataset_id else None) or Family("")
    named = CONVENTIONS[family.convention]
    changes = named._replace(measures=family.measures or named.measures, threshold=family.threshold or named.threshold)
    return family.convention, changes
