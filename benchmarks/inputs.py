"""Time scoring from each kind of input beside TREC text, and check that the values agree.

python -m benchmarks.inputs [ROW]...
"""

import argparse
import gzip
import json
import shutil
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import evalkit
from benchmarks.score import LARGE, MEASURES, TREC_MEASURES, values_of
from benchmarks.timing import EVALKIT, WORKLOADS, race, report
from benchmarks.workloads import files

_COPIES = 10


def command(run, qrels):
    return [EVALKIT, "score", run, qrels, "--format=json", *(f"-m{name}" for name in MEASURES)]


def cached(name, make):
    path = WORKLOADS / f"inputs-{name}"
    if not path.exists():
        make(unfinished := path.with_name(f"unfinished-{path.name}"))
        unfinished.replace(path)
    return path


def converted(format):
    return cached(f"run.{format}", lambda path: evalkit.write_run(files(LARGE)[0], path, format=format, force=True))


def with_integer_ids(table):
    return table.cast(pa.schema([(field.name, pa.int64()) if "_id" in field.name else field for field in table.schema]))


def file_formats():
    run, qrels = files(LARGE)

    def write_integers(path):
        pyarrow.parquet.write_table(with_integer_ids(pyarrow.parquet.read_table(converted("parquet"))), path)

    def write_parts(path):
        path.mkdir(exist_ok=True)
        table = pyarrow.parquet.read_table(converted("parquet"))
        for number, first in enumerate(range(0, len(table), 1_000_000)):
            pyarrow.parquet.write_table(table.slice(first, 1_000_000), path / f"part-{number}.parquet")

    def lists():
        table = pyarrow.parquet.read_table(converted("parquet"))
        offsets = np.arange(0, len(table) + 1, len(table) // LARGE.queries, np.int32)
        docs, scores = (pa.ListArray.from_arrays(offsets, table[name].combine_chunks()) for name in ("doc_id", "score"))
        return pa.table({"query_id": table["query_id"].take(offsets[:-1]), "doc_ids": docs, "scores": scores})

    def write_json_lists(path):
        with open(path, "w") as out:
            for batch in lists().to_batches(100):
                out.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())

    def write_indented(path):
        with open(path, "w") as out:
            json.dump(json.loads(converted("json").read_bytes()), out, indent=2)

    paths = {
        "TREC text": run,
        "Parquet, string ids": converted("parquet"),
        "Parquet, integer ids": cached("integers.parquet", write_integers),
        "Parquet, 7 parts": cached("parts", write_parts),
        "Parquet, lists": cached("lists.parquet", lambda path: pyarrow.parquet.write_table(lists(), path)),
        "jsonl, lists": cached("lists.jsonl", write_json_lists),
        **{format: converted(format) for format in ("msmarco", "csv", "jsonl", "json")},
        "json, indented": cached("indented.json", write_indented),
    }
    return {name: command(path, qrels) for name, path in paths.items()}


def in_memory():
    import polars

    run, qrels = files(LARGE)
    strings = pyarrow.parquet.read_table(converted("parquet"))
    integers = with_integer_ids(strings)
    queries, ids, scores = (
        integers[name].to_numpy().reshape(LARGE.queries, -1) for name in ("query_id", "doc_id", "score")
    )

    def score(make):
        return list(evalkit.score(make(), qrels, MEASURES).summary.values())

    runs = {
        "TREC text": run,
        "Arrow, string ids": strings,
        "Arrow, integer ids": integers,
        "pandas, string ids": strings.to_pandas(),
        "Polars, string ids": polars.from_arrow(strings),
    }
    makers = {name: lambda run=run: run for name, run in runs.items()}
    makers["top-k matrices"] = lambda: evalkit.top_k(ids, scores, queries=queries[:, 0])
    return {name: partial(score, make) for name, make in makers.items()}


def gzipped():
    run, qrels = files(LARGE)

    def compress(path):
        with open(run, "rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)

    path = cached("run.gz", compress)
    # trec_eval 9 cannot read a pipe.
    script = 'out=$(mktemp); zcat < "$1" > "$out"; shift; trec_eval "$@" "$out"; rm "$out"'
    peer = ["sh", "-c", script, "sh", path, *(f"-m{name}" for name in TREC_MEASURES), qrels]
    return {"evalkit": command(path, qrels), "zcat, then trec_eval": peer}


def ten_times():
    """The large files ten times over under new query ids, so that the means stay the same."""

    def repeat(source, path):
        text = b"\n" + source.read_bytes()[:-1]
        with open(path, "wb") as out:
            for copy in range(_COPIES):
                out.write(text.replace(b"\n", b"\n%d-" % copy)[1:] + b"\n")

    run, qrels = files(LARGE)
    longer = cached("70M.run", partial(repeat, run)), cached("70M.qrels", partial(repeat, qrels))
    return {"7M lines": command(run, qrels), "70M lines": command(*longer)}


ROWS = {"files": file_formats, "memory": in_memory, "gzip": gzipped, "growth": ten_times}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="0 only generates the inputs")
    args = parser.parse_args()
    for row in args.rows or ROWS:
        contenders = ROWS[row]()
        if not args.rounds:
            continue
        timings = race(contenders, args.rounds, patience=15)
        report(row, timings)
        values = {
            name: values_of("trec_eval" if "trec_eval" in name else "evalkit", each.output)
            for name, each in timings.items()
        }
        for name, theirs in values.items():
            if not np.allclose(
                theirs, next(iter(values.values())), rtol=0, atol=5.1e-5 if "trec_eval" in name else 1e-9
            ):
                sys.exit(f"{name} disagrees: {json.dumps(values)}")


if __name__ == "__main__":
    main()
