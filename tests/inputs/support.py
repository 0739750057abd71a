"""One small run and its qrels. By hand, RR is 1/2 for q1 and 1/3 for q2."""

import io

import pyarrow.parquet

from evalkit.inputs.files import InputFile

RUN = {"q1": {"a": 2.5, "b": 1.5, "c": 0.25}, "q2": {"007": 9.0, "NA": 8.5, "d": -1.0}}
QRELS = {"q1": {"a": 0, "b": 2}, "q2": {"d": 1, "7": 1}}
EXPECTED = {"q1": {"RR": 1 / 2}, "q2": {"RR": 1 / 3}}
RUN_ROWS = [(query, doc, rank, RUN[query][doc]) for query in RUN for rank, doc in enumerate(RUN[query], 1)]
QRELS_ROWS = [(query, doc, grade) for query in QRELS for doc, grade in QRELS[query].items()]


def file(content, name="t"):
    return InputFile(content.encode() if isinstance(content, str) else content, name)


def parquet_bytes(columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), buffer)
    return buffer.getvalue()


def run_text(line, header=""):
    return header + "".join(line.format(q=q, d=d, r=r, r0=r - 1, s=s, dist=10 - s) + "\n" for q, d, r, s in RUN_ROWS)


def qrels_text(line, header=""):
    return header + "".join(line.format(q=q, d=d, g=g) + "\n" for q, d, g in QRELS_ROWS)
