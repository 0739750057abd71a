"""scikit-learn's classifiers by name, set up for vectors or for the word counts of texts."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple, Self

import numpy as np

from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.errors import InputError, counted, require_choice
from evalkit.learning.threads import sklearn_threads

METRICS = ("euclidean", "cosine", "manhattan")
# Boosted trees need dense rows and a network has weights for every term, so they get the most telling terms only.
_BOOSTED_TERMS, _NETWORK_TERMS = 500, 2000
_CELLS_AT_ONCE = 1 << 24


class Setup(NamedTuple):
    """What a classifier is told before it learns."""

    rows: int
    is_text: bool = False
    metric: str = "euclidean"
    k: int | None = None
    seed: int = 0

    def neighbours(self) -> int:
        """By default the largest odd number up to the square root of the number of rows, and 15 at most."""
        if self.k is None:
            return min((int(self.rows**0.5) - 1) | 1, 15)
        if not 1 <= self.k <= self.rows:
            raise InputError(f"k is {self.k}, but must be from 1 to the {counted(self.rows, 'training row')}")
        return self.k


class Centroids:
    """Rocchio's classifier: a nearest-neighbour search among the classes' means.

    scikit-learn's NearestCentroid has no cosine and makes text dense, which takes gigabytes.
    """

    def __init__(self, metric: str) -> None:
        self.metric = metric

    def fit(self, features: Any, classes: Ints) -> Self:
        from sklearn.neighbors import NearestNeighbors

        sums = _summed_by_class(features, classes)
        self.centroids = (sums if isinstance(sums, np.ndarray) else sums.toarray()) / np.bincount(classes)[:, None]
        self._search = NearestNeighbors(metric=self.metric, algorithm="brute").fit(self.centroids)
        return self

    def kneighbors(self, features: Any) -> tuple[Floats, Ints]:
        distances, classes = self._search.kneighbors(features, len(self.centroids))
        return distances, classes

    def predict(self, features: Any) -> Array:
        return self.kneighbors(features)[1][:, 0]


class WordBayes:
    """scikit-learn's MultinomialNB on each class's summed counts, since it makes a float for each row and class."""

    def fit(self, counts: Any, classes: Ints) -> Self:
        from sklearn.naive_bayes import MultinomialNB

        sizes = np.bincount(classes)
        model = MultinomialNB(class_prior=sizes / len(classes))
        self.predict = model.fit(_summed_by_class(counts, classes), np.arange(len(sizes))).predict
        return self


def _summed_by_class(rows: Any, classes: Ints) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((np.ones(len(classes)), (classes, np.arange(len(classes))))) @ rows


def _rocchio(setup: Setup) -> Any:
    """The class whose mean is nearest."""
    return Centroids(setup.metric)


def _knn(setup: Setup) -> Any:
    """The vote of the k nearest training rows. A tie goes to the label that sorts first."""
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(setup.neighbours(), metric=setup.metric)


def _svm(setup: Setup) -> Any:
    """A linear SVM with C = 1."""
    from sklearn.svm import LinearSVC

    return LinearSVC(random_state=setup.seed)


def _naive_bayes(setup: Setup) -> Any:
    """Naive Bayes: Gaussian for vectors, and multinomial for texts."""
    from sklearn.feature_selection import VarianceThreshold
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline

    # A constant feature says nothing, and with no variance another value of it would drown all the others.
    return WordBayes() if setup.is_text else make_pipeline(VarianceThreshold(), GaussianNB())


def _tree(setup: Setup) -> Any:
    """One decision tree."""
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(random_state=setup.seed)


def _forest(setup: Setup) -> Any:
    """A random forest of 100 trees."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_jobs=-1, random_state=setup.seed)


def _gbdt(setup: Setup) -> Any:
    """Histogram gradient boosting, for 100 rounds."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    # With the usual 20 rows to a leaf, a small training set would allow no split at all.
    leaf = min(max(setup.rows // 20, 1), 20)
    # A term's weight says little more than that it is there, and most of the time would go on its 255 levels.
    sizes = {"max_bins": 15, "max_leaf_nodes": 15} if setup.is_text else {}
    return HistGradientBoostingClassifier(min_samples_leaf=leaf, l2_regularization=1, random_state=setup.seed, **sizes)


def _mlp(setup: Setup) -> Any:
    """A neural network with 100 hidden units."""
    from sklearn.neural_network import MLPClassifier

    solver = "lbfgs" if setup.rows < 1000 else "adam"
    return MLPClassifier(solver=solver, tol=1e-4 if solver == "lbfgs" else 1e-3, random_state=setup.seed)


class Kind(NamedTuple):
    make: Callable[[Setup], Any]
    standardises: bool = False
    reads_counts: bool = False
    most_terms: int | None = None


CLASSIFIERS = {
    "rocchio": Kind(_rocchio),
    "knn": Kind(_knn),
    "svm": Kind(_svm, standardises=True),
    "naive-bayes": Kind(_naive_bayes, reads_counts=True),
    "tree": Kind(_tree),
    "forest": Kind(_forest),
    "gbdt": Kind(_gbdt, most_terms=_BOOSTED_TERMS),
    "mlp": Kind(_mlp, standardises=True, most_terms=_NETWORK_TERMS),
}


def prepared(name: str, is_text: bool, train: Any, classes: Ints, test: Any) -> tuple[Any, Any]:
    """The training and test rows as this classifier reads them, by statistics of the training rows alone."""
    from sklearn import feature_extraction, feature_selection, preprocessing

    kind, steps = CLASSIFIERS[name], []
    if is_text and not kind.reads_counts:
        steps.append(feature_extraction.text.TfidfTransformer(sublinear_tf=True))
    if is_text and kind.most_terms:
        steps.append(feature_selection.SelectKBest(feature_selection.chi2, k=min(kind.most_terms, train.shape[1])))
        steps.append(preprocessing.FunctionTransformer(lambda rows: rows.astype(np.float32).toarray()))
    if not is_text and kind.standardises:
        steps.append(preprocessing.StandardScaler())
    for step in steps:
        train, test = step.fit_transform(train, classes), step.transform(test)
    return train, test


def fitted(name: str, setup: Setup, features: Any, classes: Ints, notices: list[str], **parameters: Any) -> Any:
    """The classifier, trained on classes numbered from 0. `parameters` are scikit-learn's."""
    require_choice("metric", setup.metric, METRICS)
    if name == "naive-bayes" and not setup.is_text and not np.ptp(features, axis=0).any():
        raise InputError(f"{name}: all training rows have the same features, so nothing can be learnt")
    classifier = CLASSIFIERS[name].make(setup._replace(seed=setup.seed % 2**32))
    with _explained(name, notices), sklearn_threads():
        return (classifier.set_params(**parameters) if parameters else classifier).fit(features, classes)


def predicted(classifier: Any, rows: Any, class_count: int) -> list[int]:
    """A block at a time, since most classifiers make a float for each row and class."""
    step = _CELLS_AT_ONCE // class_count
    blocks = (rows[first : first + step] for first in range(0, rows.shape[0], step))
    # A search for neighbours is one long step, which shares the cores well.
    with nullcontext() if hasattr(classifier, "kneighbors") else sklearn_threads():
        return [number for block in blocks for number in classifier.predict(block).tolist()]


@contextmanager
def _explained(name: str, notices: list[str]) -> Iterator[None]:
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught):
        notices.append(f"{name} reached its limit of iterations before it converged")
