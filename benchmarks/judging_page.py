"""From a key press to the next pair on the screen, in Chromium: `python -m benchmarks.judging_page`.

The pools pair DL 2021's queries with its passages. No peer is timed; the labels that were given are checked.
"""

import argparse
import gzip
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.serving import Server
from evalkit import InputWarning
from evalkit_server.store import schema
from evalkit_server.store.database import Database

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "trec-dl-2021"
# Resolves once the frame with the next pair has been drawn.
PRESS = """(key) => new Promise((done) => {
  const start = performance.now(), drawn = () => setTimeout(() => done(performance.now() - start));
  const watcher = new MutationObserver(() => (watcher.disconnect(), requestAnimationFrame(drawn)));
  watcher.observe(document.getElementById("desk"), {childList: true});
  dispatchEvent(new KeyboardEvent("keydown", {key}));
})"""


class Alone:
    """`evalkit judge` with no model, from construction until `stop`, `kill` or the end of a `with`."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "evalkit", "judge", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.greeting = ""
        while not (found := re.match(r"Judge at (\S+)", line := self.process.stderr.readline())):
            if not line:
                self.stop()
                raise RuntimeError(f"the command ended with status {self.process.returncode}: {self.greeting}")
            self.greeting += line
        self.url = found[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def stop(self, how=signal.SIGINT):
        """What it printed after its greeting, on standard output and on standard error."""
        self.process.send_signal(how)
        return self.process.communicate(timeout=120)

    def kill(self):
        self.stop(signal.SIGKILL)


def write_pool(path, size):
    queries = [line.partition("\t")[0] for line in (DATA / "queries.tsv").read_text("utf-8").splitlines()]
    with gzip.open(DATA / "passages.tsv.gz", "rt", encoding="utf-8") as file:
        docs = [line.partition("\t")[0] for line in file]
    cells = np.sort(np.random.default_rng(0).choice(len(queries) * len(docs), size, replace=False))
    rows = (f"{queries[cell // len(docs)]},{docs[cell % len(docs)]}\n" for cell in cells)
    path.write_text("query,doc\n" + "".join(rows), "utf-8")


def label_ahead(location, count):
    """As if the first pairs had been given the grade 0, which at a person's pace would take weeks."""
    pairs = schema.pool_pairs
    with closing(Database(location)) as database, database.writing() as connection:
        pool = connection.scalar(sa.select(schema.pools.c.name))
        same = {"pool": pool, "assessor": "admin", "state": "labelled", "grade": 0, "changed": 0}
        connection.execute(
            schema.pool_turns.insert(), [same | {"position": n, "step": n, "ticket": f"t{n}"} for n in range(count)]
        )
        connection.execute(pairs.update().where(pairs.c.position < count).values(labelled=1, queue=0))
        connection.execute(schema.pool_assessors.insert().values((pool, "admin", count, 0, count, count - 1)))
        connection.execute(schema.pools.update().values(given=count))


def press_keys(browser, url, count):
    page = browser.new_page()
    page.goto(url)
    page.wait_for_selector("[name=ticket]", state="attached")
    times = []
    for _ in range(count):
        times.append(page.evaluate(PRESS, "3"))
        time.sleep(0.1)
    page.close()
    return times


def main():
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=300, help="how many to time in each case")
    parser.add_argument("--postgres", metavar="URL", help="also time a server on this empty database")
    args = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    texts = ["--collection", DATA / "passages.tsv.gz", "--queries", DATA / "queries.tsv"]
    print("| Case | Pairs | Judged before | Start, s | Median, ms | 99th percentile, ms |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        cases = [("evalkit judge", 800), ("evalkit judge", 100_000), *[("PostgreSQL", 100_000)] * bool(args.postgres)]
        for number, (case, size) in enumerate(cases):
            pool, out, before = Path(scratch, "pool.csv"), Path(scratch, f"{number}.qrels"), size // 2
            write_pool(pool, size)
            start = time.perf_counter()
            if case == "PostgreSQL":
                with Server(args.postgres, "--http-port", 0) as server, server.client() as client:
                    client.judging.create_pool("pool", pool, texts[1], queries=texts[3])
                    seconds = time.perf_counter() - start
                    label_ahead(args.postgres, before)
                    times = press_keys(browser, f"{server.url}/judge/pool", args.labels)
                    client.judging.export("pool", out)
                    client.judging.delete_pool("pool", with_labels=True)
            else:
                with Alone(pool, *texts, "--out", out):
                    seconds = time.perf_counter() - start
                label_ahead(f"{out}.judging", before)
                with Alone(pool, *texts, "--out", out) as alone:
                    times = press_keys(browser, alone.url, args.labels)
            grades = [line.split()[3] for line in out.read_text().splitlines()]
            assert (grades.count("0"), grades.count("3")) == (before, args.labels)
            median, slowest = np.percentile(times, [50, 99])
            print(f"| {case} | {size:,} | {before:,} | {seconds:.1f} | {median:.0f} | {slowest:.0f} |", flush=True)


if __name__ == "__main__":
    main()
