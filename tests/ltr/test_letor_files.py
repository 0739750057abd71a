import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from evalkit import FeatureRows, InputError, LimitError, make_ranker, read_letor, score, write_letor
from evalkit.inputs import text_fields as fields
from evalkit.inputs.files import InputFile
from tests.ltr.support import arrays, mq2008, planted
from tests.support import shared_data

CLEAN = "2 qid:a 1:0.5 2:3 #docid = x\n0 qid:a 1:-1 2:0 #docid = y\n1 qid:b 1:7 2:0.25 #docid = x\n"


def parse(text):
    return read_letor(InputFile(text.encode(), "rows.txt"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("\n", " \n\n  "),
        CLEAN.replace(" #docid = ", "#"),
        CLEAN.replace("#docid = ", "# docid:").replace("\n", " inc = 1 # more: text\n"),
        CLEAN.upper().replace("X", "x").replace("Y", "y").replace(":A", ":a").replace(":B", ":b"),
        "\ufeff# a title: 1:2\n" + CLEAN,
        CLEAN.replace(" 2:0 ", " "),
        re.sub(r"(1:\S+) (2:\S+)", r"\2 \1", CLEAN),
        CLEAN.replace("1:0.5 2:3", "02:+3. 1:5e-1").replace("2 qid", "+2.0 qid"),
        "".join(CLEAN.splitlines(True)[line] for line in (0, 2, 1)),
    ],
)
def test_spellings_of_one_file(text):
    rows = parse(text)
    assert rows.to_qrels().to_dict() == {"a": {"x": 2, "y": 0}, "b": {"x": 1}}
    assert rows.features.tolist() == [[0.5, 3], [-1, 0], [7, 0.25]]
    assert rows.names == ("1", "2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x qid:b 1:1", "line 4: x is not a grade"),
        ("qid:b 1:1", "line 4: qid:b is not a grade"),
        ("1 qid:b 1:1 # y\r1 qid:b 1:2 # z", "line 4: ends in a lone CR"),
        ("1 qid: 1:1", "line 4: qid: names no query"),
        ("1 1:1 2:1", "line 4: no qid:"),
        ("1 qid:b 1:0,5", "line 4: 1:0,5 has no finite value"),
        ("1 qid:b 1:NULL", "line 4: 1:NULL has no finite"),
        ("1 qid:b 1:inf", "line 4: 1:inf has no finite"),
        ("1 qid:b 1:1e200", "line 4: .* feature 1 is 1e.200"),
        ("1 qid:b 1:", "line 4: 1: has no finite"),
        ("1 qid:b 1:2:3", "line 4: 1:2:3 has no finite"),
        ("1 qid:b 0.5 2:1", "line 4: 0.5 is not number:value"),
        ("1 qid:b 12345678901234567890:1", "line 4: .* is not number:value"),
        ("1 qid:b bm25:1", "line 4: bm25:1 has no feature number"),
        ("1 qid:b -1:1", "line 4: -1:1 has no feature number"),
        ("1 qid:b 2:1 2:2", "line 4: 2:2 gives a feature for the second time"),
    ],
)
def test_bad_line_is_named(line, message):
    with pytest.raises(InputError, match=f"rows.txt, {message}"):
        parse(CLEAN + line)


@pytest.mark.parametrize(("text", "cause"), [("", "no rows"), ("# only\n", "no rows"), ("1 qid:1\n", "no features")])
def test_nothing_to_read(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


values = st.floats(-1e30, 1e30) | st.integers(-5, 5)
numbers = st.integers(0, 6) | st.sampled_from([1234567, 12345678, 10**14])


@given(st.lists(st.dictionaries(numbers, values, max_size=5), min_size=1, max_size=12).filter(any), st.integers(8, 200))
def test_any_sparse_rows_across_block_borders(lines, block_bytes):
    text = "".join(f"1 qid:1 {' '.join(f'{n}:{v!r}' for n, v in line.items())}\n" for line in lines)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fields, "BLOCK_BYTES", block_bytes)
        rows = parse(text)
    used = sorted({number for line in lines for number in line})
    assert rows.names == tuple(map(str, used))
    assert rows.features.tolist() == [[line.get(number, 0) for number in used] for line in lines]


def test_real_files_agree_with_scikit_learn():
    features, grades, queries = load_svmlight_file(str(shared_data("letor4-mq2008/S1.txt.gz")), query_id=True)
    assert np.array_equal(mq2008(1).features, features.toarray())
    assert np.array_equal(mq2008(1).grades, grades)
    assert np.array_equal(np.repeat(mq2008(1).queries.tolist(), mq2008(1).sizes).astype(int), queries)

    path = shared_data("lightgbm-lambdarank/rank.train.gz")
    rows, features = read_letor(path), load_svmlight_file(str(path), zero_based=True)[0].toarray()
    assert np.array_equal(rows.with_columns([str(number) for number in range(features.shape[1])]).features, features)
    assert np.array_equal(rows.sizes, np.loadtxt(path.with_suffix(".query")))


def test_group_files(write):
    path = write("rank.gz", gzip.compress(b"1 1:1\n0 1:2\n2 1:3\n"))
    with pytest.raises(InputError, match=r"no file of group sizes .*rank\.query"):
        read_letor(path)
    write("rank.query", "2\r\n\r\n1\r\n")
    assert read_letor(path).to_qrels().to_dict() == {"1": {"1": 1, "2": 0}, "2": {"1": 2}}
    with pytest.raises(InputError, match=r"add up to 4 rows, but .* has 3"):
        read_letor(path, group_sizes=write("other", "2\n2\n"))
    with pytest.raises(InputError, match="line 2: x is not a number of rows"):
        read_letor(path, group_sizes=write("other", "2\nx\n"))


def test_free_comments_are_not_taken_for_ids():
    rows = parse("1 qid:1 1:1 # a good one\n0 qid:1 1:2 # a bad one\n")
    assert rows.docs.tolist() == ["1", "2"]
    assert "place in its query" in rows.notices[0]


def test_a_document_listed_twice_makes_no_run():
    with pytest.raises(InputError, match="lines 3 and 4: document x, query b: listed twice"):
        parse(CLEAN + "1 qid:b 1:1 #docid = x").to_run(np.zeros(4))


def test_written_rows_read_back_exactly(tmp_path):
    features = np.random.default_rng(0).normal(size=(3, 2)) * [1e-9, 1e12]
    names = ["BM25 (title)", 'größe "#"']
    rows = FeatureRows.from_arrays(features, [0.1, 2, -1], ["é", "é", 7], docs=["a#1", "docid=3", "%s"], names=names)
    write_letor(rows, tmp_path / "rows.gz")
    again = read_letor(tmp_path / "rows.gz")
    assert np.array_equal(again.features, features)
    assert (again.names, again.to_dict()) == (tuple(names), rows.to_dict())
    with pytest.raises(InputError, match="cannot hold these ids: a b"):
        write_letor(FeatureRows.from_arrays([[1]], docs=["a b"]), tmp_path / "spaced")


def test_wide_sparse_rows_are_read_judged_and_ranked_but_not_learnt_from():
    text = "".join(f"{row % 2} qid:{row // 2} 1:{row % 2} {row + 2}:1\n" for row in range(100_000))
    rows = parse(text)
    assert (rows.matrix.shape, rows.matrix.nnz) == ((100_000, 100_001), 200_000)
    model = make_ranker("best-feature").fit(parse("1 qid:1 1:1\n0 qid:1 2:0\n"))
    assert score(model.rerank(rows), rows.to_qrels(), "AP").summary == {"AP": 1}
    with pytest.raises(LimitError, match="100,001 distinct features"):
        model.fit(rows)


def test_a_small_sparse_file_cannot_grow_into_gigabytes():
    rows = parse("".join(f"{row % 2} qid:{row // 2} {row % 4000}:1\n" for row in range(40_000)))
    with pytest.raises(LimitError, match="under 1 in 100 is given"):
        make_ranker("regression").fit(rows)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_and_dense_rows_make_one_model(kind):
    features, grades, queries = arrays(planted())
    features = np.maximum(features, 0)
    dense, other = (make_ranker("listnet", rounds=2).fit(each, grades, queries) for each in (features, kind(features)))
    assert np.array_equal(other.predict(kind(features)), dense.predict(features))
    for value in (np.nan, -np.inf):
        features[2, 3] = value
        with pytest.raises(InputError, match=f"document 3, query 0: feature 4 is {value}"):
            other.predict(kind(features), queries)


@pytest.mark.parametrize("fold", range(1, 6))
def test_stored_output_of_letors_script(fold, cli, tmp_path):
    from evalkit.runs.write import write_run

    oracle, part = shared_data("letor4-mq2008/oracle"), (fold + 3) % 5 + 1
    lines = [line.split()[1:] for line in (oracle / f"fold{fold}.letor-eval.txt").read_text().splitlines() if line]
    expected = dict(zip(lines[0] + lines[2], lines[1] + lines[3], strict=True))
    run = mq2008(part).to_run(np.loadtxt(oracle / f"fold{fold}.predictions.txt.gz"))
    write_run(run, tmp_path / "run", ties="file")
    options = ["--convention", "letor", "--format", "json", *(f"-m{label}" for label in expected)]
    summary = cli("score", tmp_path / "run", mq2008(part).name, *options).json["summary"]
    assert len(expected) == 22
    assert {label: f"{value:.4f}" for label, value in summary.items()} == expected
