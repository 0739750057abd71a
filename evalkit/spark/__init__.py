"""The same Evaluator on Spark, for runs that do not fit one machine."""

from evalkit.spark.driver import score
from evalkit.spark.scores import SparkScores

__all__ = ["SparkScores", "score"]
