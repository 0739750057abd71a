"""Train classifiers on labelled rows and test them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, LimitError, counted, require_choice, samples
from evalkit.core.options import hint
from evalkit.core.progress import progress
from evalkit.inputs.files import in_encoding
from evalkit.inputs.output import PathLike, check_output, table_format
from evalkit.learning.classifying.classifiers import CLASSIFIERS, METRICS, Setup, fitted, predicted, prepared
from evalkit.learning.classifying.labelled_rows import Labelled, read_test, read_training, spelled_alike
from evalkit.learning.classifying.result import Classification, Neighbour
from evalkit.online.listing import Listing
from evalkit.retrieval.analyzer import Analyzer, Vocabulary
from evalkit.retrieval.postings import Vectors
from evalkit.stats.hypotheses import significance_level

MAX_CLASSES = 2000
_BY_DISTANCE = {"rocchio", "knn"}


def classify(
    train: Any,
    test: Any,
    model: str | Sequence[str] = "svm",
    *,
    metric: str | None = None,
    k: int | None = None,
    label: str | None = None,
    columns: Sequence[str] | None = None,
    language: str | None = None,
    encoding: str | None = None,
    explain: bool = False,
    confidence_level: float = 0.95,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Classification:
    """Train one or more classifiers, classify the test rows, and score those that have a label.

    Args:
        train: A file or data frame with a label and a text or numbers to a row, or a tuple (texts or vectors, labels).
        test: The same, or texts or vectors alone.
        model: One or several of rocchio, knn, svm, naive-bayes, tree, forest, gbdt and mlp, or `all`.
        metric: Of rocchio and knn: `euclidean` (the default for vectors), `cosine` (for text) or `manhattan`.
        k: The number of knn's neighbours.
        label: The column of labels.
        columns: The columns to learn from.
        language: Stem texts in this language and drop its stop words. By default words stay as they are.
        encoding: Of files that are not UTF-8.
        explain: Keep each row's distances to the centroids or neighbours, for rocchio and knn.
        confidence_level: Of the intervals.
        seed: Of the classifiers that draw at random.
        out: A file for the predictions: CSV, or TSV or JSON if its name says so.
        force: Replace `out` if it exists.
    """
    models = _model_names(model)
    significance_level(confidence_level)
    if metric is not None:
        require_choice("metric", metric := metric.lower(), METRICS)
    for option, is_given, users in (
        ("k", k is not None, {"knn"}),
        ("metric", metric, _BY_DISTANCE),
        ("explain", explain, _BY_DISTANCE),
    ):
        if is_given and not users.intersection(models):
            raise InputError(f"{hint(option)} is for {' and '.join(sorted(users))} only")
    if out is not None:
        check_output(out, force=force, inputs=[train, test])
        table_format(out)
    known = read_training(in_encoding(train, encoding), label, columns)
    known, new = spelled_alike(known, read_test(in_encoding(test, encoding), known))
    classes, truth = _classes(known)
    setup = Setup(len(truth), known.is_text, metric or ("cosine" if known.is_text else "euclidean"), k, seed)
    settings = {"kind": "text" if known.is_text else "vectors", "training_rows": len(truth), "seed": seed}
    settings |= {"metric": setup.metric} if _BY_DISTANCE.intersection(models) else {}
    settings |= {"k": setup.neighbours()} if "knn" in models else {}
    if language is not None and not known.is_text:
        raise InputError(f"{hint('language')} is for texts, and {known.name} holds vectors")
    notices = [*known.notices, *_overlap_notices(known, new, classes)]
    rows = _word_counts(known, new, language, notices) if known.is_text else (known.values, new.values)

    predictions, nearest = {}, {}
    for name in progress(models, "classifiers"):
        train_rows, test_rows = prepared(name, known.is_text, rows[0], truth, rows[1])
        classifier = fitted(name, setup, train_rows, truth, notices)
        predictions[name] = [classes[number] for number in predicted(classifier, test_rows, len(classes))]
        if explain and name in _BY_DISTANCE:
            nearest[name] = _nearest(
                classifier, test_rows, *((known.ids, known.labels) if name == "knn" else (None, classes))
            )
    result = Classification(new.ids, new.labels, predictions, nearest, confidence_level, settings, notices)
    if out is not None:
        table = result.predictions_table()
        Listing("predictions", table.columns, table.rows).save(out, force=force, inputs=[train, test])
    return result


def _model_names(model: str | Sequence[str]) -> list[str]:
    typed = ",".join([model] if isinstance(model, str) else model).lower().replace("_", "-").split(",")
    names = [{"rocchio-centroid": "rocchio"}.get(name.strip(), name.strip()) for name in typed]
    for name in names:
        require_choice("model", name, [*CLASSIFIERS, "all"])
    return list(dict.fromkeys(each for name in names for each in (CLASSIFIERS if name == "all" else [name])))


def _classes(train: Labelled) -> tuple[list[str], Ints]:
    classes = sorted(set(map(str, train.labels)))
    if len(classes) < 2:
        raise InputError(f"{train.name}: every row has the label {samples(classes)}; a classifier needs two classes")
    if len(classes) > MAX_CLASSES:
        cause = f"{len(classes):,} distinct labels, past the limit of {MAX_CLASSES:,}"
        raise LimitError(f"{train.name}: {cause}; if that is the wrong column, name the labels' with {hint('label')}")
    numbers = {label: number for number, label in enumerate(classes)}
    return classes, np.array([numbers[str(label)] for label in train.labels])


def _overlap_notices(train: Labelled, test: Labelled, classes: list[str]) -> list[str]:
    notices, labels = [], {label for label in test.labels if label is not None}
    if unknown := sorted(labels.difference(classes)):
        if len(unknown) == len(labels) or len(unknown) > MAX_CLASSES:
            raise InputError(f"{test.name} has the labels {samples(unknown)}, but {train.name} has {samples(classes)}")
        notices.append(f"{test.name} has labels that no training row has, so no model can give: {samples(unknown)}")
    if labels and (unlabelled := test.labels.count(None)):
        notices.append(f"{counted(unlabelled, 'test row has', 'test rows have')} no label, and went unscored")
    seen, asked = (rows.values.to_pylist() if rows.is_text else map(bytes, rows.values) for rows in (train, test))
    if labels and (repeated := sum(map(set(seen).__contains__, asked))):
        notices.append(f"{counted(repeated, 'test row is', 'test rows are')} also among the training rows")
    return notices


def _word_counts(train: Labelled, test: Labelled, language: str | None, notices: list[str]) -> tuple[Any, Any]:
    """Sparse counts of the training rows' terms. Terms that only test rows have are dropped."""
    from scipy.sparse import csr_matrix

    vocabulary = Vocabulary(Analyzer.create(language or "none"))
    known, new = (Vectors.counted(vocabulary.tokens(rows.values)) for rows in (train, test))
    if not (width := int(known.terms.max(initial=0))):
        raise InputError(f"{train.name}: the texts hold no word of 2 characters or more")
    new = new.keep(new.terms <= width)
    if blank := int(np.count_nonzero(np.diff(new.offsets) == 0)):
        notices.append(f"{counted(blank, 'test row has', 'test rows have')} no word that the training rows have")
    first, second = (
        csr_matrix((rows.values, rows.terms - 1, rows.offsets), (len(rows.offsets) - 1, width)) for rows in (known, new)
    )
    return first, second


def _nearest(classifier: Any, rows: Any, ids: list[str] | None, labels: Sequence[str | None]) -> list[list[Neighbour]]:
    distances, places = classifier.kneighbors(rows)
    return [
        [
            Neighbour(ids[place] if ids else None, str(labels[place]), distance)
            for place, distance in zip(*row, strict=True)
        ]
        for row in zip(places.tolist(), distances.tolist(), strict=True)
    ]
