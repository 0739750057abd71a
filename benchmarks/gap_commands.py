"""The commands of `benchmarks.gaps`. A word in braces is one of `Inputs`, or a scratch path, or the server."""

import sys
from typing import NamedTuple

from benchmarks.score import TREC_MEASURES

CUTOFFS = "1,2,3,5,10,20,50,100,500,1000"
FIFTY = " ".join(f"-m {name}.{CUTOFFS}" for name in ("P", "recall", "ndcg_cut", "map_cut", "success"))
FIVE = " ".join(f"-m {name}" for name in TREC_MEASURES)
SERVER = "--server {address} --token-file {token}"

# Arrow's readers only cut the text into typed columns, on all cores. Every command has at least that to do.
READ = [
    sys.executable,
    "-c",
    """
import pathlib, sys
from pyarrow import csv
for given in map(pathlib.Path, sys.argv[1:]):
    for path in given.iterdir() if given.is_dir() else [given]:
        if path.suffix == ".jsonl":
            import pyarrow.json
            pyarrow.json.read_json(path)
        elif path.suffix not in (".json", ".toml", ".commented"):
            delimiter = {".csv": ",", ".tsv": "\\t"}.get(path.suffix, " ")
            csv.read_csv(path, parse_options=csv.ParseOptions(delimiter=delimiter))
""",
]


class Command(NamedTuple):
    """With no `peer`, a command is set beside reading its inputs."""

    name: str
    shape: str
    arguments: str
    peer: str | None = None


TINY, ONE, URLS, TIED = "500,000 queries of 3", "1 query of 2M", "1M URLs as ids", "2M rows, all tied"
ENTRIES, TEXTS = "300 runs of 200 x 100", "10,000 queries, 100,000 documents"
SAMPLE = "{searched_sample} --model-qrels {searched_model_qrels}"

# trec_eval's time grows with the square of the number of queries, so it cannot be the peer here.
ON_TINY = "pytrec_eval {tiny} {tiny_qrels}"

COMMANDS = [
    Command(
        "score",
        f"{TIED}, 50 measures",
        f"{{tied}} {{tied_qrels}} {FIFTY}",
        f"trec_eval {FIFTY} {{tied_qrels}} {{tied}}",
    ),
    Command("score --per-query", TINY, f"{{tiny}} {{tiny_qrels}} {FIVE}", ON_TINY),
    Command(
        "score --per-query --format json",
        TINY,
        f"{{tiny}} {{tiny_qrels}} {FIVE}",
        ON_TINY,
    ),
    Command("score --ci", f"{TINY}, 1,000 groups", "{tiny} {tiny_qrels} --groups {groups}"),
    Command("score", "2M chunks, by span", "{chunks} {answers}"),
    Command("score", "200,000 chunks, by text", "{contexts} {contexts}"),
    Command("score", "a sample of 30,000, 10,000 queries", f"{{searched}} {SAMPLE}"),
    Command("run --call", "10,000 queries", "benchmarks.gap_systems:retrieve {collection} --out {out}.jsonl"),
    Command("run --url", "10,000 queries", "{search_url} {collection} --body {body} --out {out}.jsonl"),
    Command("trec-eval -q", TINY, f"{FIVE} {{tiny_qrels}} {{tiny}}", ON_TINY),
    Command("check", TINY, "{tiny} {tiny_qrels}"),
    Command("check", TIED, "{tied} {tied_qrels}"),
    Command("convert", URLS, "{urls} {out}.jsonl"),
    Command("convert", f"{TINY}, to JSON", "{tiny} {out}.json"),
    Command("measures", "", ""),
    Command("compare", TINY, "{tiny} {tiny_other} {tiny_qrels}"),
    Command("compare --all-pairs", ENTRIES, "{entries} {entry_qrels} -m AP"),
    Command("leaderboard", f"{ENTRIES}, with the page", "{entries} {entry_qrels} --out {out}"),
    Command("leaderboard", f"{TINY}, with the page", "{tiny} {tiny_other} {tiny_qrels} --out {out}"),
    Command("compare --require", f"{TINY}, saved scores", "AP>=0 {tiny_saved} {tiny_other} {tiny_qrels} -m AP"),
    Command("compare", "a sample of 30,000, 10,000 queries", f"{{searched}} {{searched_other}} {SAMPLE}"),
    Command("compare", "3 runs on 100 collections", "{board} -m AP", "read {entries}"),
    Command("leaderboard", "300 runs, a sample of 8,000", "{entries} {entry_sample} --model-qrels {entry_model_qrels}"),
    Command("leaderboard --rankings 3", ENTRIES, "{entries} {entry_qrels} --out {out}"),
    Command("explain", TINY, "{tiny} {tiny_other} {tiny_qrels}"),
    Command("explain", ONE, "{one} {one_other} {one_qrels}"),
    Command(
        "explain",
        "10,000 queries, with texts and the page",
        "{searched} {searched_other} {searched_model_qrels} --collection {collection} --out {out}.html",
    ),
    Command("power", TINY, "{tiny} {tiny_other} {tiny_qrels} -m AP --difference 0.01"),
    Command("power --log", "1M events, URLs as users", "{events} --unit user --metric clicks/views --lift 1%"),
    Command("correlate", ENTRIES, "{entries} {entry_qrels} {entry_other_qrels}"),
    Command("fuse", ONE, "{one} {one_other} --out {out}"),
    Command("fuse", ENTRIES, "{entries} --method combmnz --out {out}"),
    Command("overlap", URLS, "{urls} {urls_other}"),
    Command("pool", TINY, "{tiny} {tiny_other} --unjudged {tiny_qrels} --out {out}"),
    Command("pool --collection", "a sheet of 100,000", "{collection} {searched} --out {out}.csv"),
    Command(
        "pool --method sample",
        "8,000 from 300 runs",
        "{entries} --budget {budget} --model-qrels {entry_model_qrels} --out {out}.csv",
    ),
    Command(
        "judge --call",
        "100,000 pairs",
        "benchmarks.gap_systems:grade {sheet} --model m --cache {out} --out {out}.qrels",
    ),
    Command("judge --url", "10,000 pairs", "{chat_url} {little_sheet} --model m --cache {out} --out {out}.qrels"),
    Command("merge", TINY, "{tiny_qrels} {tiny_other_qrels} --same-scale --out {out}"),
    Command("reusability", ENTRIES, "{entries} {entry_qrels}"),
    Command("reusability", TINY, "{tiny} {tiny_other} {tiny_qrels}"),
    Command("index", "100,000 documents, URLs as ids", "{collection} --out {out}"),
    Command("search", TEXTS, "{collection} --depth 10 --out {out}"),
    Command("search --ranker rocchio-prf", TEXTS, "{collection} --depth 10 --out {out}"),
    Command("search --ranker ql", TEXTS, "{collection} --depth 10 --out {out}"),
    Command("search --ranker rm3", TEXTS, "{collection} --depth 10 --out {out}"),
    Command("tune", ENTRIES, "{entries} {entry_qrels} -m AP --out {out}"),
    Command("tune", f"{TINY}, 2 runs", "{tiny} {tiny_other} {tiny_qrels} --out {out}"),
    Command("tune --ranker bm25", "100 settings, 1,000 queries", "{little_collection} --depth 20 --out {out}"),
    Command("features", TEXTS, "{collection} --depth 10 --out {out}"),
    Command("baselines", "1,000 queries, 10,000 documents", "{little_collection} --depth 20 --out {out}"),
    Command("baselines", "3 rankers on 10 such collections", "{baseline_board} --depth 20 --force"),
    Command("features --run", TEXTS, "other={searched_other} {collection} --depth 10 --out {out}"),
    Command("classify", "30,000 texts, 300 classes", "{texts} {texts} --model naive-bayes"),
    Command("train ranksvm", "1 query of 100,000", "--train {letor_one} --out {out}"),
    Command("train ranksvm", "500 rows of 500 features", "--train {letor_square} --out {out}"),
    Command("train lambdamart", "50,000 queries of 3", "--train {letor_tiny} --set rounds=20 --out {out}"),
    Command("rerank", "50,000 queries of 3", "{model} {letor_tiny} --out {out}"),
    Command("rerank --first-stage", "10,000 queries of 10", "{searched} {searched_model} {searched_rows} --out {out}"),
    Command("select regression listnet", "50,000 queries of 3", "--dataset {letor_tiny} --folds 3"),
    Command("stability irsvm", "50,000 queries of 3", "--dataset {letor_tiny} --trials 3 --lambda 0.01"),
    Command(
        "abtest",
        "1M events, 100 arms, 365 days",
        "{events} --arm arm --control arm0 --unit user --metric clicks/views "
        "--covariate before --time time --out {out}.html",
    ),
    Command(
        "switchback",
        "1M events, 52,560 periods",
        "{events} --arm turn --control arm0 --time time --period 10min --metric clicks/views",
    ),
    Command("assign", "1M users", "--file {users} --salt salt --arms a b --out {out}.csv"),
    Command(
        "schedule",
        "100,000 periods",
        "--arms a b --start 2025-03-03 --period 10min --periods {periods} --timezone Europe/Paris --out {out}.csv",
    ),
    Command("interleave", TINY, "{tiny} {tiny_other} --out {out}.csv"),
    Command("credit", "1M clicks, URLs as impressions", "{clicks} --control team0"),
    Command("study --all-pairs", "20,000 people, 30 systems", "{ratings}"),
    Command("agreement", "900,000 labels, 300 assessors", "{labels}"),
    Command("vote", "900,000 labels, 300 assessors", "{labels} --out {out}"),
    Command("admin qrels add", "500,000 queries", f"{{fresh}} {{tiny_qrels}} {SERVER}"),
    Command("admin pool create", "100,000 pairs", f"{{fresh}} {{sheet}} {SERVER}"),
    Command("admin pool export", "100,000 pairs", f"sheet --by-assessor --out {{out}}.csv {SERVER}"),
    Command("admin board roster", "2,000 teams", f"rostered {{roster}} --replace-tokens --out {{out}}.csv {SERVER}"),
    Command("admin board results", "100 runs", f"entries --out {{out}}.csv {SERVER}"),
    Command("protos", "", "--out {out}"),
    Command(
        "score --server",
        ONE,
        f"{{address}} --token-file {{token}} {{one}} one {FIVE}",
        f"trec_eval {FIVE} {{one_qrels}} {{one}}",
    ),
    Command(
        "score --server",
        TINY,
        f"{{address}} --token-file {{token}} {{tiny}} tiny {FIVE}",
        ON_TINY,
    ),
    Command("submit", URLS, f"{{urls}} urls --team otters --name {{fresh}} {SERVER}"),
    Command("leaderboard --server", "that board, with the page", "{address} --token-file {token} urls --out {out}"),
]
