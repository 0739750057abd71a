"""Train classifiers on labelled texts or vectors, and test them.

Each file is a table with a label and either a text or numbers to a row. Prints each model's accuracy with an
interval, each class's precision, recall and F1, the confusion matrix, and McNemar's test between the models. Test rows
with no label are classified only.
"""

import argparse

from evalkit.cli._common import add_confidence_level, add_format, add_output, add_seed, keywords_of, print_result
from evalkit.cli._scoring import add_reading_options

GROUP = "Build baselines"
EXAMPLES = """
evalkit classify train.tsv test.tsv --model svm
evalkit classify train.tsv test.tsv --model rocchio --model knn --k 15 --out predictions.csv
evalkit classify vectors.csv new.csv --model knn --k 3 --explain
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", help="labelled rows to learn from")
    add("test", metavar="TEST", help="rows to classify")
    names = "rocchio, knn, svm (default), naive-bayes, tree, forest, gbdt, mlp or all; repeat it to compare"
    add("--model", action="append", metavar="NAME", help=names)
    add("--label", metavar="COLUMN", help="the column of labels, by name or, with no header, by number")
    add("--column", action="append", dest="columns", metavar="COLUMN", help="learn only from this; repeat for more")
    add("--language", metavar="NAME", help="stem texts in this language, and drop its stop words (default: none)")
    add_output(parser, "FILE", "write the predictions as CSV, or as TSV or JSON if FILE ends in .tsv or .json")
    add_confidence_level(parser)
    add_seed(parser)
    add_format(parser)
    add = parser.add_argument_group("rocchio and knn").add_argument
    add("--metric", metavar="NAME", help="euclidean (the default for vectors), cosine (for texts) or manhattan")
    add("--k", type=int, help="how many neighbours vote (default: odd, up to the root of the training rows and to 15)")
    add("--explain", action="store_true", help="show each row's distances to its centroids or neighbours")
    add_reading_options(parser, runs=False, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.learning.classifying.classification import classify

    print_result(classify(args.train, args.test, args.model or "svm", **keywords_of(classify, args)), args.format)
