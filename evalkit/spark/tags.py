"""On the driver: refuse a run that holds several systems, as local scoring does."""

from typing import Any

from evalkit.inputs.guards.systems import several_systems
from evalkit.spark.row_reader import Side
from evalkit.spark.sources import DATA_LINE, quoted


def refuse_shared_queries(frame: Any, side: Side) -> None:
    """A job of its own, for when the tasks have seen more than one tag."""
    from pyspark.sql import functions as sql

    def cells(column: str) -> Any:
        if side.layout is None:
            return frame[quoted(column)]
        return sql.get(sql.regexp_extract_all("value", sql.lit(r"(\S+)")), int(column) - 1)

    rows = frame if side.layout is None else frame.where(frame.value.rlike(DATA_LINE))
    keys = [cells(side.roles.query).cast("string")]
    keys += [cells(side.roles.rank).try_cast("double")] if side.roles.rank else []
    for column in side.roles.tags:
        tag = sql.coalesce(cells(column).cast("string"), sql.lit(""))
        ranges = rows.groupBy(keys).agg(sql.min(tag).alias("low"), sql.max(tag).alias("high"))
        if clash := ranges.where("low != high").first():
            raise several_systems(side.name, clash[0], [clash.low, clash.high], column)
