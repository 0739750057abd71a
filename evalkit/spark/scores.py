"""The result of scoring on Spark."""

from typing import Any

from evalkit.core.origin import Origin
from evalkit.scoring.measure_choice import Choice
from evalkit.scoring.scores import QueryCounts, Scores, Summary


class SparkScores(Summary):
    """`summary`, `notices` and `counts` are as in local scoring. The queries' values stay on the cluster.

    Attributes:
        per_query: a DataFrame with the column `query` and one for each measure. It is cached until `unpersist()`.
    """

    def __init__(
        self,
        per_query: Any,
        cached: Any,
        summary: dict[str, float],
        choice: Choice,
        counts: QueryCounts,
        fingerprint: str,
        inputs: dict[str, Origin],
    ) -> None:
        self.per_query, self._cached, self.summary, self.counts = per_query, cached, summary, counts
        self.settings, self.measures, self.notices = choice
        self.qrels_fingerprint, self.inputs = fingerprint, inputs

    def unpersist(self) -> None:
        """Free the cluster's memory of the queries' values. To read `per_query` after this runs the job again."""
        self._cached.unpersist()

    def collect(self) -> Scores:
        """Bring the queries' values to the driver, in order of their ids, as a result of local scoring."""
        table = self.per_query.toArrow().sort_by("query")
        values = {measure.label: table[measure.label].to_numpy() for measure in self.measures}
        return Scores(
            table["query"].to_pylist(),
            self.measures,
            values,
            self.settings,
            self.counts,
            self.notices,
            self.qrels_fingerprint,
            self.inputs,
        )
