"""The judged ranking and the measures computed from it."""

from evalkit.measures.judgments import Judgments
from evalkit.measures.names import MeasureNames, parse_measure, parse_measures
from evalkit.measures.parameters import Within
from evalkit.measures.parsed_measure import Measure
from evalkit.measures.ranking import JudgedRanking, Placements, share
from evalkit.measures.registry import definitions, measure

__all__ = [
    "JudgedRanking",
    "Judgments",
    "Measure",
    "MeasureNames",
    "Placements",
    "Within",
    "definitions",
    "measure",
    "parse_measure",
    "parse_measures",
    "share",
]
