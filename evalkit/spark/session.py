"""A Spark session for one command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.core.errors import InputError, import_extra, shown


@contextmanager
def session(master: str) -> Iterator[Any]:
    builder = import_extra("pyspark.sql", "spark").SparkSession.builder
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    settings = {
        "spark.log.level": "ERROR",
        "spark.ui.enabled": not master.startswith("local"),
        "spark.ui.showConsoleProgress": sys.stderr.isatty(),
    }
    if master.startswith("local"):
        # Executors on this machine must use the Python that has evalkit, and nobody else needs to reach them.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        # The JVM shares our standard output, and by default writes its own warnings there.
        settings["spark.driver.defaultJavaOptions"] = "-Xlog:disable -Xlog:all=warning:stderr"
    try:
        spark = builder.master(master).appName("evalkit").config(map=settings).getOrCreate()
    except (PySparkException, Py4JJavaError) as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"Spark did not start with the master {shown(master)} (it needs Java 17): {cause}") from None
    try:
        yield spark
    finally:
        spark.stop()
