"""`evalkit explain` as the corpus grows, and the page of a leaderboard that holds rankings.

python -m benchmarks.explain [MILLIONS OF DOCUMENTS ...]
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import EVALKIT, race, report, time_once

QUERIES, DEPTH, WORDS = 200, 1000, 55
DL_2021 = Path(__file__).resolve().parents[2] / "shared/data/trec-dl-2021"
# What it takes to have the texts in a dict, as a notebook would.
_IN_A_DICT = "import sys; print(len(dict(line.split('\\t', 1) for line in open(sys.argv[1]))))"


def write_workload(folder: Path, size: int) -> None:
    """Passages of MS MARCO's length, and two runs whose documents lie all over the file."""
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.zipf(1.1, WORDS) % 99_999) for _ in range(1000)]
    with open(folder / "corpus.tsv", "w") as file:
        file.writelines(f"d{number}\t{texts[number % 1000]}\n" for number in range(size))
    pools = [random.choice(size, DEPTH, replace=False) for _ in range(QUERIES)]
    lines = {"qrels": [f"q{query} 0 d{doc} {doc % 3}" for query, pool in enumerate(pools) for doc in pool[:100]]}
    lines["topics"] = [f"q{query}\tw1 w{query}" for query in range(QUERIES)]
    for name in "old", "new":
        scored = [zip(pool, random.normal(-np.arange(DEPTH), 50), strict=True) for pool in pools]
        lines[name] = [
            f"q{query} Q0 d{doc} 0 {score:.4f} s" for query, rows in enumerate(scored) for doc, score in rows
        ]
    for name, own in lines.items():
        (folder / name).write_text("\n".join(own))


def by_corpus_size(folder: Path, size: int) -> None:
    write_workload(folder, size)
    old, new, qrels, topics, corpus = (folder / name for name in ("old", "new", "qrels", "topics", "corpus.tsv"))
    command = [EVALKIT, "explain", old, new, qrels, "--topics", topics, "--format", "json"]
    timings = race(
        {
            "explain, three queries": [*command, "--collection", corpus],
            "explain, with the page": [*command, "--collection", corpus, "--out", folder / "why.html", "--force"],
            "explain, with no texts": command,
            "only reading the texts into a dict": [sys.executable, "-c", _IN_A_DICT, corpus],
        },
        rounds=3,
    )
    found = json.loads(timings["explain, three queries"].output)
    scored = json.loads(time_once([EVALKIT, "score", new, qrels, "--format", "json"]).output)
    assert found["runs"][1]["value"] == scored["summary"]["nDCG@10"]
    assert all(each["snippet"] for query in found["queries"] for top in query["rankings"] for each in top)
    report(f"{size:,} passages, {corpus.stat().st_size / 1e6:,.0f} MB", timings)


def board_page(folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    command = [EVALKIT, "leaderboard", DL_2021 / "runs", DL_2021 / "qrels.txt", "--out", folder, "--force"]
    texts = ["--collection", DL_2021 / "passages.tsv.gz", "--topics", DL_2021 / "queries.tsv"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, more in {"without rankings": [], "with --rankings 10": ["--rankings", 10, *texts]}.items():
            made, seconds = time_once([*command, *more]), []
            for _ in range(5):
                page, start = browser.new_page(), time.perf_counter()
                page.goto((folder / "index.html").as_uri())
                page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
                seconds.append(time.perf_counter() - start)
                assert page.locator("#lists .card").count() == 20 * bool(more)
                page.close()
            size, drawn = (folder / "index.html").stat().st_size / 1e6, statistics.median(seconds)
            print(f"DL 2021 {name}: {size:.1f} MB, made in {made.seconds:.1f} s, drawn in {drawn:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for millions in sys.argv[1:] or (0.1, 1, 5):
            by_corpus_size(Path(scratch), int(float(millions) * 1e6))
        board_page(Path(scratch, "site"))
