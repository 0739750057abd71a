"""The figures that the guides quote for public data are what the commands give. The slowest rows are left out."""

import re

import pytest

import evalkit
from benchmarks import mq2008, stability
from evalkit.learning.baselines import LEXICAL
from evalkit.learning.folds import named_folds
from tests.support import ROOT, shared_data

pytestmark = pytest.mark.slow

SLOW_CLASSIFIERS = {"forest", "gbdt", "mlp"}
SLOW_RANKERS = {
    *("auto", "auto(measure=MeanNDCG)", "extra-trees", "forest", "gbdt", "knn", "lambdamart", "mart", "mcrank"),
    *("mlp", "softrank", "tree"),
}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def quoted(name, column):
    """The rows of the page's first table with this column, each as a dict, by its first cell."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", page(name).replace("`", "")):
        header, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines())
        if column in header:
            return {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    raise LookupError(f"{name} has no table with the column {column}")


def cells(values):
    return ["-" if value is None else f"{value:.4f}" for value in values]


@pytest.mark.parametrize("column", ["Vaswani AP", "Cranfield AP", "SciFact nDCG@10", "CACM AP"])
@pytest.mark.usefixtures("ir_datasets_home")
def test_baselines(column):
    name, measure = column.split()
    folder = {"SciFact": "beir-scifact", "CACM": "cacm"}.get(name)
    result = evalkit.baselines(shared_data(folder) if folder else name.lower(), measures=[measure])
    # The page says why a learnt ranker's figure depends a little on the processor.
    assert {run: scores.summary[measure] for run, scores in result.scores.items()} == {
        run: pytest.approx(float(row[column]), abs=0.00005 if run in LEXICAL else 0.0011)
        for run, row in quoted("baselines.md", column).items()
    }


@pytest.mark.parametrize("model", sorted(quoted("classify.md", "Accuracy").keys() - SLOW_CLASSIFIERS))
def test_classifiers_on_reuters(cli, model):
    files = [shared_data(f"reuters-r8/r8-{part}-all-terms.txt.gz") for part in ("train", "test")]
    accuracy = cli("classify", *files, "--model", *model.split(), "--format", "json").json["accuracy"]
    assert f"{accuracy:.4f}" == quoted("classify.md", "Accuracy")[model]["Accuracy"]


@pytest.mark.parametrize(
    "model", [model for model in quoted("learning-to-rank.md", "MAP") if model not in {*SLOW_RANKERS, "*published*"}]
)
def test_rankers_on_mq2008(model):
    row = quoted("learning-to-rank.md", "MAP")[model]
    found = cells(mq2008.figures(shared_data("letor4-mq2008"), model))
    assert found == [row[column] for column in (*mq2008.MEASURES, "p")]


def test_stability_on_the_first_fold_of_mq2008():
    train, _, test = next(named_folds(shared_data("letor4-mq2008"), None, 0))
    r, spread, *changes, _ = stability.figures(evalkit.stability(train=train, test_set=test, lambda_=0.001))
    _, *figures = quoted("stability.md", "data")["fold 1"].values()
    assert [str(r), f"{spread:.1f}", *cells(changes)] == figures


def test_cookie_cats():
    log, metrics = shared_data("cookie-cats/cookie_cats.csv.gz"), ["retention_1", "retention_7"]
    result = evalkit.abtest(log, arm="version", unit="userid", metrics=metrics, control="gate_30")
    found = [*(f"{row['p']:.4g}" for row in result.metrics), f"{result.sample_ratio_p:.2g}"]
    assert found == re.findall(r"0\.\d+", re.search(r"(?s)Cookie Cats.*?\.\s", page("online.md"))[0])
