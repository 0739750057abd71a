"""Where two readings fit, the refusal names an option for each, and typing it gives that reading."""

import re
import shlex

import pytest

TREC = "q Q0 a 1 2.5 x\nq Q0 b 2 1.5 x\n"
B = "q 0 b 1\n"
OPTION = r"--(?:rank-by|run-columns|qrels-columns|duplicates|grades|encoding) (?:'[^']+'|[^\s;,]+(?:,\w+=[^\s;,]+)*)"


def counting(line, header=""):
    """Ten rows of which b is the second, with `n` counting up from 1."""
    docs = "abcdefghij"
    return header + "".join(line.format(d=doc, n=n, up=n / 20, down=9.5 - n) + "\n" for n, doc in enumerate(docs, 1))


# A run, qrels, and by hand the RR that each option in the refusal gives. A last name stands for COLUMN.
CASES = {
    "distances": (counting("q,{d},{up}", "qid,docno,score\n"), B, [1 / 2, 1 / 9]),
    "similarities": (counting("q,{d},{down}", "qid,docno,distance\n"), B, [1 / 2, 1 / 9]),
    "scores against ranks": (counting("q Q0 {d} {n} {up} x"), B, [1 / 2, 1 / 9]),
    "ranks or scores": ("q\ta\t2\nq\tb\t1\nq\tc\t3\n", B, [1, 1 / 3]),
    "scores called rank": ("qid,docno,rank\nq,a,0.9\nq,b,0.5\nq,c,0.3\nq,d,0.1\n", B, [1 / 2, 1 / 3]),
    "rank and score in each other's places": (counting("q Q0 {d} {down} {n} x"), B, [1 / 2]),
    "four columns with no ranks": ("q a 7 0.9\nq b 3 0.5\n", B, [1 / 2]),
    "ratings with times": (TREC, "q\tb\t5\t1700000100\n", [1 / 2]),
    "ratings with dates": (TREC, "q,b,5,20200101\n", [1 / 2, 0]),
    "ratings with years": (TREC, "q,b,5,2019\n", [1 / 2, 0]),
    "five columns with Q0": (TREC, "q Q0 a 1 0\nq Q0 b 1 2\n", [1 / 2]),
    "times alone": (TREC, "q,b,1700000100\n", [1 / 2, 1 / 2]),
    "ranks as qrels": (TREC, counting("q\t{d}\t{n}"), [1]),
    "an unknown header": ("keyword,sku\nq,a\nq,b\n", "q 0 b 1\nkeyword 0 sku 1\n", [1 / 4, 3 / 4]),
    "score or human": (TREC, "qid,docno,human,score\nq,a,0,0.9\nq,b,1,0.4\n", [1, 1 / 2]),
    "ranks and scores as qrels": (TREC, "qid,docno,rank,score\nq,a,2,0\nq,b,1,1\n", [1 / 2]),
    "position or a model's score": ("qid,docno,position,model_score\nq,b,1,0.1\nq,a,2,0.9\n", B, [1, 1 / 2]),
    "query or user": ("user_id,query,item,score\nq,r,a,2.5\nq,r,b,1.5\n", B + "r 0 a 1\n", [1 / 2, 1 / 4]),
    "user or session": ("user,session_id,item,score\nq,r,a,2.5\nq,r,b,1.5\n", B + "r 0 a 1\n", [1 / 4, 1 / 2]),
    "several systems": ("q Q0 a 1 2.5 x\nq Q0 b 1 1.5 y\n", B, [1 / 2]),
    "a repeated document": ("q Q0 a 1 2.5 x\nq Q0 a 2 2 x\nq Q0 b 3 1.5 x\n", B, [1 / 2]),
    "swapped": ('{"q": {"a": 1, "b": 1, "c": 2}}', '{"q": {"a": 0.5, "b": 0.25, "x": 0.75}}', [1 / 2]),
    "a word": (TREC, "qid,docno,label\nq,a,0\nq,b,Exact\n", [1 / 2]),
    "an encoding": ("qid,docno,score\nq,é,2.5\nq,b,1.5\n".encode("cp1252"), B, [1 / 2]),
    "qrels of seven columns": (TREC, "q b 1 w x y z\n", [1 / 2]),
}
WITH_NAMES = {
    "no query column": ("search,docno,score\nq,a,2.5\nq,b,1.5\n", B, [1 / 2], "search"),
    "no doc column": ("qid,url,score\nq,a,2.5\nq,b,1.5\n", B, [1 / 2], "url"),
    "no score column": ("qid,docno,bm25\nq,a,1.5\nq,b,2.5\n", B, [1], "bm25"),
    "two grade columns": (TREC, "qid,docno,label,relevance\nq,a,0,1\nq,b,1,0\n", [1 / 2], "label"),
    "no grade column": (TREC, "qid,docno,stars\nq,a,0\nq,b,4\n", [1 / 2, 1], "stars"),
}


@pytest.mark.parametrize("case", [*CASES, *WITH_NAMES])
def test_each_hint_works(cli, write, case):
    run, qrels, expected, *name = (CASES | WITH_NAMES)[case]
    arguments = ["score", write("run", run), write("qrels", qrels), "-m", "RR(rel=0.1)", "--format=json"]
    refusal = cli(*arguments)
    assert refusal.status == 2
    options = [shlex.split(option.replace("COLUMN", "".join(name))) for option in re.findall(OPTION, refusal.err)]
    assert [cli(*arguments, *option).json["summary"]["RR(rel=0.1)"] for option in options] == pytest.approx(expected)


def test_a_page_on_both_sides(cli, write):
    run = write("run", "qid,doc_id,Page,score\nq,a.pdf,99,0.9\nq,b.pdf,1,0.5\n")
    arguments = [
        "score",
        run,
        write("qrels", "qid,docno,page,grade\nq,a.pdf,3,1\nq,b.pdf,1,1\n"),
        "-mRR",
        "--format=json",
    ]
    first, second, whole = map(shlex.split, re.findall(OPTION, cli(*arguments).err))
    assert [cli(*arguments, *options).json["summary"]["RR"] for options in (first + second, whole)] == [1 / 2, 1]


def test_one_table_on_both_sides(cli, write):
    log = write("log", "qid,docno,score,note\nq,a,2.5,no\nq,b,1.5,fine\n")
    arguments = ["score", log, log, "-mRR", "--format=json"]
    assert "--qrels-columns grade=COLUMN" in cli(*arguments).err
    assert cli(*arguments, "--qrels-columns", "grade=note", "--grades", "no=0,fine=1").json["summary"] == {"RR": 1 / 2}
