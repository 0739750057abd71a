"""What every ranker has: settings, `fit` and `predict`. A method adds only `learn` and `score`."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias, Unpack, dataclass_transform

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats
from evalkit.core.errors import InputError, counted, require_choice
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.run import Run
from evalkit.inputs.letor_files import load_letor
from evalkit.inputs.output import PathLike
from evalkit.learning.model_file import save_model
from evalkit.learning.options import RankerSettings
from evalkit.learning.preparation import aligned, canonical, check_apart, check_no_grades, matrix_rows
from evalkit.learning.scaling import METHODS, Scaling
from evalkit.learning.target import check_fits, target_measure
from evalkit.learning.threads import one_blas_thread
from evalkit.measures import Measure

# Arrays, numbers, text, and lists and dicts of those.
State: TypeAlias = dict[str, Any]

NO_PAIRS = "with no two documents of different grades"
REGISTERED: dict[str, type["Ranker"]] = {}


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Settings:
    """Makes each subclass a dataclass of keyword arguments."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)


class Ranker(_Settings, ABC):
    """A learning-to-rank method and, after `fit`, its model.

    A subclass in `evalkit/learning/rankers/` with a `name` is found by every command. Its annotated attributes are its
    settings, and the first line of its docstring describes it. `grid` holds the settings that `select` tries.

    Settings:
        scale: How features are scaled, by statistics of the training rows only. `standard` gives them mean 0 and
            deviation 1. `log` first takes `sign(x) ln(1 + |x|)`, and `query` first maps each query's range to 0 to 1.
            `none` leaves them as they are.
        measure: What validation judges by, and what some methods optimise. It is nDCG@10 by default, or MeanNDCG under
            the convention `letor`.
        convention: The rules by which that measure is computed.
        seed: The source of all that is random. A model does not depend on the order of queries or rows. Ties during
            training and validation fall in an order that is unrelated to the grades, so a file that is sorted by grade
            does not flatter a constant feature.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    # "pointwise", "pairwise" or "listwise". Only the first learns from a query whose documents all have one grade.
    family: ClassVar[str] = "pointwise"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    # False if what `learn` returns is not plain data.
    storable: ClassVar[bool] = True
    # False if the settings alone make the model.
    learns: ClassVar[bool] = True
    # The module that it needs from an extra of the same name.
    extra: ClassVar[str | None] = None

    scale: str = "standard"
    measure: str | None = None
    convention: str | None = None
    seed: int = 0

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            REGISTERED[cls.name] = cls

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, METHODS)
        _ = self.target  # An unknown measure is refused now, not after the files are read.
        self.require(self.seed >= 0, "seed must be 0 or more")
        self.state: State | None = None
        self.names: tuple[str, ...] = ()
        self.sparse = False
        self.scaling = Scaling("none", np.zeros(0), np.zeros(0))
        self.details: dict[str, Any] = {}
        self.notices: list[str] = []

    @cached_property
    def target(self) -> Measure:
        """The measure that it optimises and is validated by."""
        return target_measure(self.measure, self.convention)

    @abstractmethod
    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        """The model of these scaled rows. What else is worth reporting goes in `self.details`."""

    @abstractmethod
    def score(self, state: State, features: Array) -> Floats:
        """One score for each scaled row; higher is better."""

    def fit(self, features: Any, grades: Any = None, queries: Any = None, *, valid: Any = None) -> Self:
        """Learn from a matrix with each row's grade and query id, or from a LETOR file or `FeatureRows` alone.

        The matrix is an array, a data frame or a SciPy matrix. A query's rows need not be adjacent.

        `valid` is a file, `FeatureRows` or a tuple (features, grades, queries) of other queries, on which training
        stops early. The model does not depend on the order of queries or rows.
        """
        is_whole = grades is None and queries is None
        if not is_whole and (grades is None or queries is None):
            raise InputError("fit takes the features with each row's grade and each row's query id")
        given = load_letor(features if is_whole else (features, grades, queries))
        train, held_out = self.prepare(given, None if valid is None else load_letor(valid, "valid"))
        return self.fit_prepared(train, held_out)

    def prepare(self, given: FeatureRows, valid: FeatureRows | None) -> tuple[FeatureRows, FeatureRows | None]:
        """The first half of `fit`: check the rows, fit the scaling, and return scaled copies in a neutral order."""
        has_pairs = given.has_pairs()
        if self.learns and not has_pairs.any():
            raise InputError(f"{given.name}: no query has two documents of different grades, so nothing can be learnt")
        check_no_grades(given)
        self.state, self.names, self.sparse, self.notices = None, given.names, given.sparse, list(given.notices)
        if valid is not None:
            valid = aligned(valid, self.names, self.sparse, self.notices)
            self.notices += check_apart(given, valid)
            check_fits(self.target, valid)
        train = canonical(given, None if self.family == "pointwise" else has_pairs)
        self.details = {"queries": len(train.queries), "rows": len(train)}
        if left_out := len(given.queries) - len(train.queries):
            self.notices.append(f"{given.name}: training leaves out {counted(left_out, 'query', 'queries')} {NO_PAIRS}")
        self.scaling = Scaling.fit(self.scale, train.features, train.offsets)
        return self._scaled(train), None if valid is None else self._scaled(canonical(valid))

    def fit_prepared(self, train: FeatureRows, valid: FeatureRows | None) -> Self:
        """The second half of `fit`: learn from the rows that `prepare` returned."""
        with one_blas_thread():
            self.state = self.learn(train, valid)
        return self

    def predict(self, features: Any, queries: Any = None) -> Floats:
        """One score for each row of a matrix, data frame, LETOR file or `FeatureRows`, in the order of the rows.

        A data frame's features are found by name, and its other columns are ignored. A matrix has the model's columns
        in order. For a model of a sparse file it may instead have a column for every number up to the highest, as
        scikit-learn's loader gives them. Only `scale="query"` needs a matrix's `queries`.
        """
        if isinstance(features, FeatureRows):
            return self._scores(features)
        if isinstance(features, str) or hasattr(features, "__fspath__"):
            rows = load_letor(features)
        elif queries is None and self.scale == "query":
            raise InputError("this model scales features within each query, so predict needs each row's query id")
        else:
            self.fitted_state()
            rows = matrix_rows(features, queries, self.names)
        return self._scores(rows)[segments.inverse(rows.input_rows)]

    def rerank(self, rows: Any) -> Run:
        """The run that the model makes of a LETOR file or `FeatureRows`."""
        loaded = load_letor(rows)
        return loaded.to_run(self._scores(loaded), self.name)

    def save(self, path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
        """Write the model as JSON, which `evalkit.load_model` reads."""
        save_model(self, path, force=force, inputs=inputs)

    @property
    def settings(self) -> dict[str, Any]:
        """By the names that the command line and the model file use."""
        return {field.name.rstrip("_"): getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def linear_weights(self) -> dict[str, float] | None:
        """Each scaled feature's weight, by name; None if the score is not a weighted sum of them."""
        return None

    def with_settings(self, **settings: Unpack[RankerSettings]) -> Self:
        """An unfitted copy."""
        return dataclasses.replace(self, **dict[str, Any](settings))

    def settled(self) -> Self:
        """An unfitted copy that has as settings what the validation queries chose."""
        fields = {field.name.rstrip("_"): field.name for field in dataclasses.fields(self)}
        return self.with_settings(**{fields[name]: value for name, value in self.details.get("chosen", {}).items()})

    def require(self, holds: bool, rule: str) -> None:
        """For a method's own checks: unless the rule holds, refuse it in the model's name."""
        if not holds:
            raise InputError(f"{self.name}: {rule}")

    def fitted_state(self) -> State:
        """What `learn` returned. A ranker that has not been fitted is refused."""
        if self.state is None:
            raise InputError(f"{self.name} has not been fitted")
        return self.state

    def changed_settings(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        defaults = {field.name.rstrip("_"): field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in self.settings.items() if value != defaults[name]}

    def label(self, without: Sequence[str] = ("measure", "convention", "seed")) -> str:
        """The name and the settings that are not at their defaults, as the command line takes them."""
        changed = ",".join(f"{name}={value}" for name, value in self.changed_settings().items() if name not in without)
        return f"{self.name}({changed})" if changed else self.name

    def __repr__(self) -> str:
        return self.label(without=())

    def _scores(self, rows: FeatureRows) -> Floats:
        state = self.fitted_state()
        rows = aligned(rows, self.names, self.sparse, self.notices)
        parts = (rows.span(*span) for span in segments.batches(rows.offsets, 1 << 14))
        scores = [self.score(state, self.scaling.apply(part.features, part.offsets)) for part in parts]
        return np.concatenate(scores, dtype=np.float64)

    def _scaled(self, rows: FeatureRows) -> FeatureRows:
        self.scaling.apply(rows.features, rows.offsets, out=rows.features)
        return rows
