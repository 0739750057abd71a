import numpy as np
import pytest

import evalkit
from evalkit.learning.classifying.classifiers import CLASSIFIERS
from tests.retrieval.support import generated
from tests.support import ROOT, shared_data

EXAMPLES = ROOT / "examples" / "classify"
POINTS = EXAMPLES / "points.csv", EXAMPLES / "new-point.csv"


def test_the_worked_example_of_rocchio(cli):
    result = cli("classify", *POINTS, "--model", "rocchio", "--explain", "--format", "json").json
    assert result["predictions"] == {"ids": ["d4"], "rocchio": ["C2"]}
    assert {each["label"]: round(each["distance"], 2) for each in result["nearest"]["rocchio"][0]} == {
        "C1": 6.63,
        "C2": 1.87,
    }
    assert result["accuracy"] is None


@pytest.mark.parametrize("k", [1, 3])
def test_the_worked_example_of_knn(k):
    result = evalkit.classify(*POINTS, "knn", k=k, explain=True)
    assert result.predictions == {"knn": ["C2"]}
    nearest = [(each.id, round(each.distance, 2)) for each in result.nearest["knn"][0]]
    assert nearest == [("d2", 2.24), ("d3", 4.58), ("d1", 6.63)][:k]


def test_by_cosine_the_worked_example_goes_the_other_way():
    result = evalkit.classify(*POINTS, ["rocchio", "knn"], k=1, metric="cosine")
    assert result.predictions == {"rocchio": ["C1"], "knn": ["C1"]}


def test_a_linear_svm_separates_the_second_worked_example():
    result = evalkit.classify(EXAMPLES / "relevance.csv", EXAMPLES / "relevance.csv", "svm")
    assert result.predictions["svm"] == ["relevant"] * 4 + ["not"] * 3
    assert result.notices == ["7 test rows are also among the training rows"]


@pytest.mark.slow
def test_reuters_r8():
    files = [shared_data(f"reuters-r8/r8-{part}-all-terms.txt.gz") for part in ("train", "test")]
    rocchio, knn, svm = (each["accuracy"] for each in evalkit.classify(*files, ["rocchio", "knn", "svm"]).models)
    euclidean = evalkit.classify(*files, "rocchio", metric="euclidean").accuracy
    assert [euclidean, knn, svm] == pytest.approx([0.9068, 0.9429, 0.9744], abs=0.001)
    assert rocchio == pytest.approx(0.9068, abs=0.01)


def blobs(seed, count=90):
    random = np.random.default_rng(seed)
    classes = np.arange(count) % 3
    return random.normal(size=(count, 3)) + 2.2 * np.eye(3)[classes], [f"c{each}" for each in classes]


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_every_model_learns_vectors_and_texts(model):
    assert evalkit.classify(blobs(0), blobs(1), model).accuracy > 0.75
    texts = [f"{topic} w{number % 7}" for number in range(20) for topic in ("goal match", "vote law")]
    result = evalkit.classify((texts, ["sport", "politics"] * 20), ["a new law, a vote", "GOAL! What a match"], model)
    assert result.predictions[model] == ["politics", "sport"]


def test_the_report_agrees_with_scikit_learn_and_statsmodels():
    from sklearn import metrics
    from statsmodels.stats.contingency_tables import mcnemar
    from statsmodels.stats.proportion import proportion_confint

    test = blobs(1)
    result = evalkit.classify(blobs(0), test, ["knn", "naive-bayes"], k=1, confidence_level=0.9)
    report, truth, given = result.to_dict(), test[1], result.predictions["knn"]
    first, second = (np.array(labels) == truth for labels in result.predictions.values())
    assert report["accuracy"] == metrics.accuracy_score(truth, given) < 1
    assert report["ci"] == pytest.approx(proportion_confint(first.sum(), 90, 0.1, "wilson"))
    assert report["confusion"]["matrix"] == metrics.confusion_matrix(truth, given).tolist()
    by_class = [list(scores.values()) for scores in report["classes"].values()]
    np.testing.assert_allclose(by_class, np.transpose(metrics.precision_recall_fscore_support(truth, given)))
    (comparison,) = report["comparisons"]
    assert comparison["wins"] == (second & ~first).sum()
    assert comparison["p"] == pytest.approx(mcnemar(metrics.confusion_matrix(first, second)).pvalue)


def test_the_svm_does_not_depend_on_a_features_unit():
    (train, labels), (test, _) = blobs(0), blobs(1)
    plain, scaled = (evalkit.classify((train * unit, labels), test * unit) for unit in (1, np.array([1e-4, 1, 1e3])))
    assert plain.predictions == scaled.predictions


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("C1,2,9,3\nC2,1,1,1\nC2,2,7,0\n", "C2,0,3,1\nC1,2,9,4\n"),
        ("2,9,3,C1\n1,1,1,C2\n2,7,0,C2\n", "0,3,1\n2,9,4\n"),
        ("2,9,3,C1\n1,1,1,C2\n2,7,0,C2\n", "0,3,1,?\n2,9,4,?\n"),
        ("0,1,2,label\n2,9,3,C1\n1,1,1,C2\n2,7,0,C2\n", "0,1,2,label\n0,3,1,C2\n2,9,4,C1\n"),
        ("label,0,1,2\nC1,2,9,3\nC2,1,1,1\nC2,2,7,0\n", "label,0,1,2\nC2,0,3,1\nC1,2,9,4\n"),
        ("C1\t2 9 3\nC2\t1 1 1\nC2\t2 7 0\n", "C2\t0 3 1\nC1\t2 9 4\n"),
        ("C1\t2,9,3\nC2\t1,1,1\nC2\t2,7,0\n", "C2\t0,3,1\nC1\t2,9,4\n"),
        ("x;y;z;Kind\n2,0;9;3;C1\n1,0;1;1;C2\n2,0;7;0;C2\n", "Z,Y,X\n1,3,0\n4,9,2\n"),
        ("x,y,z,class\n2,9,3,C1\n1,1,1,C2\n2,7,0,C2\n", "0,3,1,C2\n2,9,4,C1\n"),
        (
            '{"label": "C1", "v": [2, 9, 3]}\n{"label": "C2", "v": [1, 1, 1]}\n{"label": "C2", "v": [2, 7, 0.0]}\n',
            '{"id": 1, "v": [0, 3, 1]}\n{"id": 2, "v": [2, 9, 4]}\n',
        ),
    ],
)
def test_vectors_as_people_save_them(write, train, test):
    result = evalkit.classify(write("train", train), write("test", test), "knn", explain=True)
    assert [(row[0].label, row[0].distance ** 2) for row in result.nearest["knn"]] == [
        ("C2", pytest.approx(5)),
        ("C1", 1),
    ]


@pytest.mark.parametrize(
    ("train", "labels"),
    [
        ("pos\tgood fine\nneg\tbad poor\n", ["pos", "neg"]),
        ("relevant\tgood fine and well made\nother\tbad poor and ill made\n", ["relevant", "other"]),
        ("body\tbad\ntitle\tgood\ntitle\tgood fine\nbody\tbad poor\n", ["title", "body"]),
        ("good fine,1\nbad poor,0\n", ["1", "0"]),
        ("review,sentiment\ngood fine,pos\nbad poor,neg\n", ["pos", "neg"]),
        ("id,Text,stars,Label\n1,good fine,5,1.0\n2,bad poor,1,0.0\n", ["1", "0"]),
    ],
)
def test_texts_as_people_save_them(write, train, labels):
    path = write("train", train)
    assert evalkit.classify(path, ["so good", "so bad"]).predictions["svm"] == labels
    result = evalkit.classify(path, path)
    assert (result.accuracy, result.labels[-2:], len(result.labels)) == (
        1,
        labels,
        train.count("good") + train.count("bad"),
    )


def test_a_label_that_is_also_a_columns_name_starts_no_header(write):
    path = write("rows.csv", "not,.02,4\nrelevant,.032,3\nrelevant,.043,2\nnot,.004,2\n")
    assert evalkit.classify(path, path).labels == ["not", "relevant", "relevant", "not"]
    lone = write("lone.csv", "not,.02,4\nrelevant,.032,3\n")
    assert evalkit.classify(path, lone).labels == ["not", "relevant"]


@pytest.mark.parametrize(("label", "first"), [("Stimmung", []), ("2", ["Stimmung"])])
def test_a_first_row_that_could_be_a_header_is_refused_until_the_label_is_named(write, label, first):
    path = write("rows.csv", "Satz,Stimmung\ngood and fine,pos\nbad and poor,neg\nso very good,pos\n")
    with pytest.raises(evalkit.InputError, match=rf"line 1: .*label=.{label}"):
        evalkit.classify(path, path)
    assert evalkit.classify(path, path, label=label).labels == [*first, "pos", "neg", "pos"]


@pytest.mark.parametrize("column", ["x", "colour"])
def test_either_kind_of_column_can_be_chosen(write, column):
    path = write("rows.csv", "x,colour,label\n1,red,a\n2,blue,b\n")
    assert evalkit.classify(path, path, "tree", columns=[column]).accuracy == 1


def test_a_number_given_as_a_column_is_no_name(write):
    path = write("rows.csv", "1,2,3\n5,6,4\n1,1,3\n")
    assert evalkit.classify(path, path, label="3", columns=["1", "2"]).labels == ["3", "4", "3"]


@pytest.mark.parametrize("order", [1, -1])
def test_every_row_has_a_say_in_the_kind_of_a_column(order):
    texts, labels = ["404"] * 150 + ["page not found"] * 200, ["code"] * 150 + ["words"] * 200
    result = evalkit.classify({"entry": texts[::order], "label": labels[::order]}, ["not found", "404"])
    assert result.predictions["svm"] == ["words", "code"]


def test_a_label_is_one_class_however_it_is_typed():
    result = evalkit.classify(([[0], [1], [2], [9]], ["Spam", "spam", "spam", "ham"]), ([[0.1], [8]], ["spam.", "HAM"]))
    assert result.predictions["svm"] == result.labels == ["spam", "ham"]
    assert result.notices == ["read the labels Spam as spam, spam. as spam, HAM as ham"]


def test_predictions_are_written_with_ids_and_stay_text(cli, write, tmp_path):
    train, test = write("a.csv", "label,x\n=1+1,0\nb,10\n"), write("b.csv", "id,label,x\nr1,b,1\nr2,,9\n")
    outcome = cli("classify", train, test, "--model", "knn", "--out", tmp_path / "out.csv", "--format", "json")
    assert (tmp_path / "out.csv").read_text() == "id,label,knn\nr1,b,'=1+1\nr2,,b\n"
    assert outcome.json["accuracy"] == 0
    assert "1 test row has no label" in outcome.err


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        ("1,2,0\n3,4,1\n", "1,2,0\n", [], "name it with --label"),
        ("x,label\n1,a\n2,a\n", "x\n1\n", [], "needs two classes"),
        ("x,label\n1,a\n2,\n", "x\n1\n", [], "line 3: a training row has no label"),
        ("x,label\n1,a\n2,b\n3o,b\n", "x\n1\n", [], "line 4: x is not a number"),
        ("x,y,label\n1,1,a\n2,,b\n", "x,y\n1,1\n", [], "line 3: y is empty"),
        ("x,y,label\n1,1,a\n2,2,b\n", "x,label\n1,a\n", [], "no column is called y"),
        ("x,colour,label\n1,red,a\n2,blue,b\n", "x\n1\n", [], "choose one kind with --column"),
        ("a\t1 2 3\nb\t1 2\n", "a\t1 2 3\n", [], "line 2"),
        ("x,label\n1,a\n2,b\n", "x,label\n1,A\n", [], "has the labels A, but"),
        ("x,label\n1,a\n2,b\n", "x\n1\n", ["--model", "knn", "--k", "3"], "from 1 to the 2 training rows"),
        ("x,label\n1,a\n2,b\n", "x\n1\n", ["--k", "1"], "--k is for knn only"),
        ("x,label\n1,a\n2,b\n", "x\n1\n", ["--model", "svn"], "unknown model svn"),
    ],
)
def test_bad_input_names_the_cause(cli, write, train, test, options, message):
    outcome = cli("classify", write("train", train), write("test", test), *options)
    assert outcome.status == 2
    assert message in outcome.err


def test_naive_bayes_on_summed_classes_and_in_blocks_is_that_of_scikit_learn(monkeypatch):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    texts = list(generated(400, 1)[0].values())
    labels = [f"c{int(number**0.5)}" for number in range(len(texts))]
    monkeypatch.setattr("evalkit.learning.classifying.classifiers._CELLS_AT_ONCE", 1000)
    theirs = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels).predict(texts)
    assert evalkit.classify((texts, labels), texts, "naive-bayes").predictions["naive-bayes"] == theirs.tolist()
