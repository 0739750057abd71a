"""The inputs of `benchmarks.gaps`: shapes that are likely to hurt, large or a thousand times smaller."""

import json
from functools import wraps

import numpy as np
import pandas
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import evalkit
from benchmarks import live, spans
from benchmarks.ranking_data import generate
from benchmarks.score import SHAPES
from benchmarks.search import generated_texts
from benchmarks.timing import WORKLOADS
from benchmarks.workloads import Shape, files

URL = SHAPES["urls"].id_prefix
RUN_COLUMNS = ["query", "q0", "doc", "rank", "score", "tag"]


def kept(suffix=""):
    """Make a property, the path of a file or folder, of a method that writes it."""

    def decorate(write):
        @wraps(write)
        def path_of(self):
            path = self.folder / f"{write.__name__}{suffix}"
            if not path.exists():
                write(self, unfinished := path.with_stem("unfinished"), np.random.default_rng(0))
                unfinished.rename(path)
            return path

        return property(path_of)

    return decorate


def read_run(path):
    return pyarrow.csv.read_csv(
        path, pyarrow.csv.ReadOptions(column_names=RUN_COLUMNS), pyarrow.csv.ParseOptions(delimiter=" ")
    )


def named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def write_table(path, columns, delimiter=","):
    options = pyarrow.csv.WriteOptions(include_header=delimiter != " ", delimiter=delimiter, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def words(random, count):
    return random.integers(97, 123, (count, 7), np.uint8).view("S7").ravel().astype(str).astype(object)


class Inputs:
    def __init__(self, size):
        self.is_large = size == "large"
        self.folder = WORKLOADS / f"gaps-{size}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.shapes = {
            "urls": SHAPES["urls"] if self.is_large else SHAPES["urls"]._replace(queries=10, depth=100),
            "tied": SHAPES["all-tied"] if self.is_large else SHAPES["all-tied"]._replace(queries=20, depth=100),
            "one": Shape(1, self.count(2_000_000), 1000),
            "tiny": Shape(self.count(500_000), 3, 1),
            "entry": Shape(200, 100, 20) if self.is_large else Shape(20, 10, 5),
        }
        for name, shape in self.shapes.items():
            vars(self)[name], vars(self)[f"{name}_qrels"] = files(shape)

    def count(self, large, least=1):
        return large if self.is_large else max(large // 1000, least)

    def _reorder(self, name, path, random):
        """The run with each document moved by some ranks."""
        shape, table = self.shapes[name], read_run(getattr(self, name))
        places = np.arange(len(table)).reshape(shape.queries, shape.depth)
        rows = places[:, :1] + (places + random.normal(0, shape.depth / 3, places.shape)).argsort()
        write_table(path, table.set_column(2, "doc", table["doc"].take(rows.ravel())), " ")

    @kept(".run")
    def tiny_other(self, path, random):
        self._reorder("tiny", path, random)

    @kept(".run")
    def one_other(self, path, random):
        self._reorder("one", path, random)

    @kept(".run")
    def urls_other(self, path, random):
        self._reorder("urls", path, random)

    @kept()
    def entries(self, path, random):
        path.mkdir(exist_ok=True)
        for number in range(self.count(300, 3)):
            self._reorder("entry", path / f"run{number}.txt", random)

    @kept(".qrels")
    def entry_other_qrels(self, path, random):
        lines = self.entry_qrels.read_text().splitlines()
        path.write_text("".join(f"{line[:-1]}{random.integers(4)}\n" for line in lines))

    @kept(".csv")
    def groups(self, path, random):
        queries = pc.unique(read_run(self.tiny)["query"])
        write_table(
            path, {"query": queries, "group": named("g", random.integers(self.count(1000, 3), size=len(queries)))}
        )

    @kept(".qrels")
    def tiny_other_qrels(self, path, random):
        self._grade_all(self.tiny_other, path, random)

    @kept(".qrels")
    def entry_model_qrels(self, path, random):
        self._grade_all(self.entry, path, random)

    @kept(".qrels")
    def searched_model_qrels(self, path, random):
        self._grade_all(self.searched, path, random)

    def _grade_all(self, run, path, random):
        table = read_run(run)
        grades = random.choice(4, len(table), p=[0.7, 0.1, 0.1, 0.1])
        write_table(path, {"query": table["query"], "round": 0 * grades, "doc": table["doc"], "grade": grades}, " ")

    @kept(".csv")
    def entry_sample(self, path, _):
        self._sample([self.entries], self.entry_model_qrels, self.count(8000, 100), path)

    @kept(".csv")
    def searched_sample(self, path, _):
        self._sample([self.searched, self.searched_other], self.searched_model_qrels, self.count(30_000, 60), path)

    def _sample(self, runs, model_qrels, budget, path):
        """A sample whose people agree with the model on two labels in three."""
        evalkit.pool(runs, method="sample", budget=budget, model_qrels=model_qrels, out=path, force=True)
        grades, sheet = evalkit.load_qrels(model_qrels).to_dict(), pandas.read_csv(path, dtype=str)
        pairs = enumerate(zip(sheet["query"].str.strip(), sheet["doc"].str.strip(), strict=True))
        sheet["grade"] = [int(grades[query][doc]) if row % 3 else row % 2 for row, (query, doc) in pairs]
        sheet.to_csv(path, index=False)

    @kept(".json")
    def tiny_saved(self, path, _):
        path.write_text(json.dumps(evalkit.score(self.tiny, self.tiny_qrels, "AP").to_dict(per_query=True)))

    @kept(".toml")
    def board(self, path, _):
        """The entries, as three systems on each of 100 collections."""
        runs = sorted(self.entries.iterdir())
        collections = range(self.count(100, 2))
        lines = ["[collections]", *(f"c{number} = '{self.entry_qrels}'" for number in collections), "[runs]"]
        for system in range(3):
            lines += [f"s{system}.path.c{n} = '{runs[(system + 3 * n) % len(runs)]}'" for n in collections]
        path.write_text("\n".join(lines))

    @kept(".toml")
    def baseline_board(self, path, _):
        collections = (f"c{number} = '{self.little_collection}'" for number in range(self.count(10, 2)))
        runs = (f"{name}.search = {{ ranker = '{name}' }}" for name in ("bm25", "ql", "rm3"))
        path.write_text("\n".join(["[collections]", *collections, "[runs]", *runs]))

    @kept(".csv")
    def chunks(self, path, _):
        spans.workload(self.count(100_000))[0].to_csv(path, index=False)

    @kept(".csv")
    def answers(self, path, _):
        spans.workload(self.count(100_000))[1].to_csv(path, index=False)

    @kept(".jsonl")
    def contexts(self, path, random):
        """A RAG system's log: ten chunks for each question, and an answer that is split over the second and third."""
        questions, lines = self.count(20_000), []
        texts = generated_texts(random, words(random, 10_000), np.full(10 * questions, 50))
        for number in range(questions):
            chunks = list(texts[10 * number :][:10])
            answer = f"{chunks[1][-80:]} {chunks[2][:80]}"
            lines.append({"user_input": f"q{number}", "retrieved_contexts": chunks, "reference_contexts": [answer]})
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))

    @kept(".json")
    def body(self, path, _):
        path.write_text(json.dumps(live.BODY))

    @kept(".csv")
    def little_sheet(self, path, _):
        pandas.read_csv(self.sheet, dtype=str, nrows=self.count(10_000)).to_csv(path, index=False)

    @kept(".qrels")
    def board_qrels(self, path, _):
        """A server refuses to hide a board's judgments if they are also open, so these are for other documents."""
        run, judged = evalkit.load_run(self.entry).to_dict(), evalkit.load_qrels(self.entry_qrels).to_dict()
        others = {query: [doc for doc in run[query] if doc not in judged[query]] for query in run}
        evalkit.write_qrels({query: dict.fromkeys(docs[::5], 1) for query, docs in others.items()}, path, force=True)

    @kept(".csv")
    def roster(self, path, _):
        write_table(path, {"team": named("team", np.arange(self.count(2000)))})

    @kept(".csv")
    def events(self, path, random):
        """Two events a user, 100 arms, and a year of times to the second."""
        rows = self.count(1_000_000)
        users, seconds = random.integers(rows // 2, size=rows), random.integers(365 * 86400, size=rows)
        columns = {
            "time": pa.array(1_735_689_600 + seconds, pa.timestamp("s")),
            "user": named(URL, users),
            "arm": named("arm", users % self.count(100, 2)),
            "turn": named("arm", random.integers(2, size=365 * 144)[seconds // 600]),
            "views": random.integers(5, 20, rows),
            "clicks": random.integers(5, size=rows),
            "before": users % 97,
        }
        write_table(path, columns)

    @kept(".csv")
    def users(self, path, random):
        write_table(path, {"user": named("user", random.permutation(self.count(1_000_000)))})

    @kept(".csv")
    def clicks(self, path, random):
        rows = self.count(1_000_000)
        teams = named("team", random.integers(2, size=rows))
        write_table(path, {"impression": named(URL, random.integers(rows, size=rows)), "team": teams})

    @kept(".csv")
    def ratings(self, path, random):
        people, systems = self.count(20_000), self.count(30, 3)
        person, system = np.divmod(np.arange(people * systems), systems)
        ratings = random.integers(1, 8, len(person))
        write_table(path, {"participant": named("p", person), "system": named("s", system), "rating": ratings})

    @kept(".csv")
    def labels(self, path, random):
        """A crowd: each item has three of 300 assessors."""
        items, assessors = self.count(300_000), self.count(300, 6)
        item = np.arange(items).repeat(3)
        who = random.integers(1, assessors // 3 + 1, (items, 3)).cumsum(axis=1) + random.integers(999, size=(items, 1))
        columns = {"query_id": item // 3, "doc_id": named("d", item), "assessor": named("a", who.ravel() % assessors)}
        write_table(path, columns | {"grade": (item + (random.random(len(item)) < 0.3)) % 4})

    @kept(".letor")
    def letor_one(self, path, _):
        evalkit.write_letor(generate([self.count(100_000)], 10), path, force=True)

    @kept(".letor")
    def letor_tiny(self, path, _):
        evalkit.write_letor(generate([3] * self.count(50_000), 10), path, force=True)

    @kept(".letor")
    def letor_wide(self, path, _):
        evalkit.write_letor(generate([20] * 50, self.count(1000, 5)), path, force=True)

    @kept(".letor")
    def letor_square(self, path, _):
        evalkit.write_letor(generate([20] * 25, self.count(500, 5)), path, force=True)

    @kept(".json")
    def model(self, path, _):
        evalkit.train("gbdt", generate([20] * 50, 10), out=path, force=True)

    @kept()
    def collection(self, path, random):
        """Short documents with URLs as ids, and very many queries, each of three words of its relevant document."""
        self._collection(path, random, self.count(100_000), self.count(10_000))

    @kept()
    def little_collection(self, path, random):
        self._collection(path, random, self.count(10_000, 100), self.count(1000, 10))

    def _collection(self, path, random, documents, queries):
        path.mkdir(exist_ok=True)
        texts = generated_texts(random, words(random, documents), np.full(documents, 12))
        lines = (json.dumps({"id": f"{URL}{number}", "text": text}) + "\n" for number, text in enumerate(texts))
        (path / "corpus.jsonl").write_text("".join(lines))
        (path / "queries.tsv").write_text("".join(f"q{n}\t{texts[n][:23]}\n" for n in range(queries)))
        (path / "qrels.txt").write_text("".join(f"q{n} 0 {URL}{n} 1\n" for n in range(queries)))

    @kept(".run")
    def searched(self, path, _):
        evalkit.write_run(evalkit.search(self.collection, depth=10), path, force=True)

    @kept(".run")
    def searched_other(self, path, random):
        run = evalkit.load_run(self.searched).to_dict()
        evalkit.write_run({query: list(random.permutation(list(run[query]))) for query in run}, path, force=True)

    @kept(".csv")
    def sheet(self, path, _):
        evalkit.pool([self.searched], collection=self.collection, out=path, force=True)

    @kept(".commented")
    def searched_rows(self, path, _):
        evalkit.write_letor(evalkit.features(self.collection, candidates=self.searched, depth=5), path, force=True)

    @kept(".json")
    def searched_model(self, path, _):
        evalkit.train("regression", self.searched_rows, out=path, force=True)

    @kept(".index")
    def index(self, path, _):
        evalkit.build_index(self.collection).save(path, force=True)

    @kept(".tsv")
    def texts(self, path, random):
        rows = self.count(30_000, 60)
        texts = generated_texts(random, words(random, rows), np.full(rows, 12))
        write_table(path, {"label": named("c", np.arange(rows) % self.count(300, 3)), "text": texts}, "\t")
