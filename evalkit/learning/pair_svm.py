"""What Ranking SVM and IR-SVM share: all but the weight of a query's pairs."""

import math
import re
from abc import abstractmethod

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, shown
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.progress import progress
from evalkit.learning.linear import LinearRanker, weighted_sum
from evalkit.learning.pair_svm_solver import PairProblem
from evalkit.learning.pairs import GradeWeights
from evalkit.learning.ranker import State
from evalkit.learning.target import Judge

# From the strongest down, so that each solution starts the next and a tie goes to the simpler model.
LAMBDAS = (10.0, 1.0, 0.1, 0.01, 0.001, 0.0001, 0.00001)
DEFAULT_LAMBDA = 0.001
_NUMBER = r"(-?\d*\.?\d+(?:e[-+]?\d+)?)"


class PairSvm(LinearRanker):
    """Linear models that minimise the hinge loss of pairs of documents, plus `lambda |w|^2`.

    The weights w apply to the scaled features. The solver gets the loss and its gradient from a sort and running sums,
    without listing the pairs. It takes Newton steps, whose curvature comes from a sample of the pairs at the margin.

    Settings:
        lambda: The penalty on large weights. By default the validation queries choose among {LAMBDAS}. With no
            validation queries it is {DEFAULT_LAMBDA}.
        grade_weights: Factors for the losses of pairs with certain grades, written as in `2>0:3 2>1:1.5`.
        tolerance: The solver stops when the duality `gap` is below this share of the `objective`.
    """

    family = "pairwise"
    lambda_: float | None = None
    grade_weights: str | None = None
    tolerance: float = 1e-5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.lambda_ is None or 1e-12 <= self.lambda_ <= 1e12, "lambda must be from 1e-12 to 1e12")
        self.require(0 < self.tolerance < 1, "tolerance must be between 0 and 1")
        self._grade_weights = _parse_grade_weights(self.grade_weights or "")

    @abstractmethod
    def pair_weights(self, counts: Floats) -> Floats:
        """The weight of each of a query's pairs, from every query's number of pairs."""

    @abstractmethod
    def stability_factor(self, counts: Floats, delta: float) -> float:
        """The multiple of 4 kappa^2 / (lambda r) that bounds the change of a loss; infinite if there is none."""

    def problem(self, train: FeatureRows) -> PairProblem:
        for pair in self._grade_weights:
            for grade in pair:
                self.require(grade in train.grades, f"grade_weights names grade {grade:g}, which no training row has")
        return PairProblem(train, self._grade_weights)

    def learn(self, train: FeatureRows, valid: FeatureRows | None) -> State:
        problem = self.problem(train)
        weights = self.pair_weights(problem.pair_counts)
        if self.lambda_ is not None or valid is None:
            lambda_ = self.lambda_ or DEFAULT_LAMBDA
            solution = problem.solve(weights, lambda_, self.tolerance)
        else:
            judge, path, start = Judge(self.target, valid), {}, None
            for each in progress(LAMBDAS, self.name):
                path[each] = problem.solve(weights, each, self.tolerance, start)
                start = path[each].weights
            lambda_ = max(path, key=lambda each: judge.merit(weighted_sum(valid.features, path[each].weights)))
            solution = path[lambda_]
        self.details |= {"pairs": int(problem.pair_counts.sum()), "objective": solution.objective, "gap": solution.gap}
        self.details["chosen"] = {"lambda": lambda_}
        if solution.gap > self.tolerance * solution.objective:
            self.notices.append(
                f"{self.name}: rounding kept the certified gap at {solution.gap:.1g}, above the tolerance; "
                "scale the features or raise lambda"
            )
        return {"weights": solution.weights}


def _parse_grade_weights(text: str) -> GradeWeights:
    weights = {}
    for item in re.split(r"[\s;]+", text.strip()) if text.strip() else ():
        match = re.fullmatch(f"{_NUMBER}>{_NUMBER}:{_NUMBER}", item)
        higher, lower, weight = map(float, match.groups()) if match else (0, 0, 0)
        if higher <= lower or not 0 <= weight < math.inf:
            raise InputError(f"grade_weights: write {shown(item)} as HIGHER>LOWER:WEIGHT, as in '2>0:3 2>1:1.5'")
        weights[higher, lower] = weight
    return weights
