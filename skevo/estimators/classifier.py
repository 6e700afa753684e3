"""`SymbolicClassifier`: a formula for the log odds, or one for each class under a softmax."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skevo.estimators.base import ColumnChoice
from skevo.estimators.guesses import Guess
from skevo.estimators.labels import checked_labels, encoded, log_class_weights
from skevo.estimators.monitoring import Callback
from skevo.estimators.regressor import SymbolicRegressor
from skevo.estimators.softmax import Softmax
from skevo.estimators.turns import TurnTakingEstimator
from skevo.expression.operators import Operator
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Bernoulli
from skevo.kernels.instructions import Floats
from skevo.kernels.program import compile_kernels
from skevo.model.inputs import estimator_inputs
from skevo.model.links import probability_of
from skevo.model.scatter import Scatter
from skevo.model.summary import Summaries, Summary
from skevo.model.tree import FormulaTree
from skevo.model.undefined import UndefinedRowsWarning, fill_undefined
from skevo.search.options import EvolutionOptions
from skevo.utils.budget import Budget
from skevo.utils.checks import check_choice
from skevo.utils.seeding import RandomStateLike
from skevo.utils.threads import reproducible_numerics

OUTPUTS = ("log_odds", "probability")


class SymbolicClassifier(ClassifierMixin, TurnTakingEstimator):
    """Find a short formula for the probability of a class.

    For two classes, the formula is the log odds of the second. For more, each class has a formula
    for its score, and the probabilities are the softmax of those. The parameters that are not
    listed here are those of `SymbolicRegressor`; guesses, templates and constraints apply to the
    log odds, or to each score.

    Parameters
    ----------
    max_iter : int, optional
        Generations, summed over all islands, for each formula.
    max_time : float, optional
        Seconds, for all formulas together.
    class_weight : dict or "balanced", optional
        What each class's odds are multiplied by; "balanced" makes all classes equally likely
        beforehand. Probabilities are then calibrated for those proportions, not the table's.
    monotonic_cst : array-like of shape (n_features,) or dict, optional
        As for `SymbolicRegressor`, for the probability of the second of two classes.
    units : dict of str to str, optional
        Every column's physical unit. Log odds are a pure number.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in order.
    formula_ : FormulaTree, or a list of them
        The log odds of ``classes_[1]``. With more than two classes, this and the next three are
        lists with an entry for each class.
    rivals_ : Rivals, or a list of them
        Distinct formulas, most probable first.
    pareto_front_ : ParetoFront, or a list of them
        The best formula found at each complexity. Its `loss` is the log loss of its class against
        the rest.
    history_ : dict of ndarray, or a list of them
        The "generation", "loss" and "complexity" of each formula that took the lead.
    n_iter_ : int
        Generations run; with several formulas, the most for any of them.
    stop_reason_ : str
        As for `SymbolicRegressor`.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.
    """

    def __init__(
        self,
        *,
        operators: Iterable[str | Operator] | Mapping[str | Operator, float] | None = None,
        constants: Sequence[float] | None = None,
        population_size: int = 60,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_complexity: int | None = None,
        model_selection: str = "auto",
        class_weight: Mapping[Any, float] | str | None = None,
        guesses: Sequence[Guess] | None = None,
        template: str | None = None,
        required_features: ColumnChoice | None = None,
        categorical_features: ColumnChoice | None = "from_dtype",
        monotonic_cst: ArrayLike | Mapping[str, int] | None = None,
        max_nesting: int | None = None,
        exponents: str = "any",
        units: Mapping[str, str] | None = None,
        guided: bool = True,
        weights_popul: int = EvolutionOptions.weights_popul,
        prob_func: float = EvolutionOptions.prob_func,
        prob_vertex: float = EvolutionOptions.prob_vertex,
        prob_crossover: float = EvolutionOptions.prob_crossover,
        cull_ratio: float = EvolutionOptions.cull_ratio,
        elite_ratio: float = EvolutionOptions.elite_ratio,
        alg_probMoo: float = EvolutionOptions.alg_probMoo,
        prob_reduction: float = EvolutionOptions.prob_reduction,
        warm_start: bool = False,
        callback: Callback | None = None,
        n_islands: int | None = None,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            operators=operators,
            constants=constants,
            population_size=population_size,
            max_iter=max_iter,
            max_time=max_time,
            max_complexity=max_complexity,
            model_selection=model_selection,
            guesses=guesses,
            template=template,
            required_features=required_features,
            categorical_features=categorical_features,
            monotonic_cst=monotonic_cst,
            max_nesting=max_nesting,
            exponents=exponents,
            units=units,
            guided=guided,
            weights_popul=weights_popul,
            prob_func=prob_func,
            prob_vertex=prob_vertex,
            prob_crossover=prob_crossover,
            cull_ratio=cull_ratio,
            elite_ratio=elite_ratio,
            alg_probMoo=alg_probMoo,
            prob_reduction=prob_reduction,
            warm_start=warm_start,
            callback=callback,
            n_islands=n_islands,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
            standard_curves=False,  # Textbooks name curves of amounts, not of log odds.
        )
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for formulas. After Ctrl-C, the estimator holds the best found so far.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Labels of any kind.
        sample_weight : array-like of shape (n_samples,), optional
            Whole numbers are frequencies: 2 is the same as two such rows. Of other weights, only
            the ratios matter.
        """
        return self._fit(X, y, sample_weight=sample_weight)

    def decision_function(self, X: ArrayLike, index: int | None = None) -> Floats:
        """The log odds of ``classes_[1]`` or, with more classes, a column of scores for each.

        Where a formula is undefined, the most accurate member of its front that is defined there
        answers, with an `UndefinedRowsWarning`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        index : int, optional
            For two classes, use this member of `pareto_front_` alone; it gives NaN where it is
            undefined.
        """
        formulas = self._formulas(index)
        rows = estimator_inputs(self, X)
        scores = [formula.evaluate(rows) for formula in formulas]
        for values, formula, front in zip(
            scores, formulas, self._each("pareto_front_"), strict=True
        ):
            if index is None and (problem := fill_undefined(values, rows, formula, front)):
                warnings.warn(problem, UndefinedRowsWarning, stacklevel=2)
        return scores[0] if len(scores) == 1 else np.column_stack(scores)

    def predict_proba(self, X: ArrayLike, index: int | None = None) -> Floats:
        """Each class's probability, in the order of `classes_`. See `decision_function`."""
        return softmax(_with_reference(self.decision_function(X, index)), axis=1)

    def predict_log_proba(self, X: ArrayLike, index: int | None = None) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that rounds to zero."""
        return log_softmax(_with_reference(self.decision_function(X, index)), axis=1)

    def predict(self, X: ArrayLike, index: int | None = None) -> NDArray[Any]:
        """The most probable class of each row. See `decision_function`."""
        scores = _with_reference(self.decision_function(X, index))
        if len(undefined := np.flatnonzero(np.isnan(scores).any(axis=1))):
            raise ValueError(f"The formula at index {index} is undefined in row {undefined[0]}.")
        return self.classes_[scores.argmax(axis=1)]

    def sympy(self, index: int | None = None, *, output: str = "log_odds") -> Any:
        """The formula as a SymPy expression; with more than two classes, a list with one for each.

        Parameters
        ----------
        index : int, optional
            For two classes, this member of `pareto_front_`.
        output : {"log_odds", "probability"}, default="log_odds"
            What `decision_function` gives, or what `predict_proba` does.
        """
        check_choice(output, "output", OUTPUTS)
        scores = [each.sympy() for each in self._formulas(index)]
        if output == "probability":
            scores = _probabilities(scores)
        return scores[0] if len(scores) == 1 else scores

    def latex(
        self, index: int | None = None, precision: int | None = None, *, output: str = "log_odds"
    ) -> Any:
        """The same as LaTeX, with the digits that keep the fit or `precision` of each weight."""
        check_choice(output, "output", OUTPUTS)
        scores = [each.latex(precision) for each in self._formulas(index)]
        if output == "probability":
            odds = [rf"\exp\left({each}\right)" for each in scores]
            total = " + ".join(odds if len(odds) > 1 else ["1", *odds])
            scores = [rf"\frac{{{each}}}{{{total}}}" for each in odds]
        return scores[0] if len(scores) == 1 else scores

    @property
    def holes_(self) -> Any:
        """What fills each hole of the template; with more than two classes, a list of those."""
        holes = [each.holes for each in self._formulas(None)]
        return holes[0] if len(holes) == 1 else holes

    def probability_formula(self, index: int | None = None) -> FormulaTree:
        """For two classes, the probability of the second, as a formula to export or to save."""
        check_is_fitted(self, "formula_")
        if len(self.classes_) > 2:
            raise ValueError(
                f"There are {len(self.classes_)} classes, and only two have a single formula for "
                'their probability. Use sympy(output="probability"), or the scores in formula_.'
            )
        return FormulaTree(probability_of(self._member(index)._record))

    def summary(self) -> Summary | Summaries:
        """The formula, its weights with their errors, and the rivals; for each class if over two.

        It prints as text, shows as tables in a notebook, and has a `latex` method.
        """
        formulas, labels = self._formulas(None), self.classes_.tolist()
        subjects = [f"the score of {label!r}" for label in labels]
        if len(formulas) == 1:
            subjects = [f"the log odds of {labels[1]!r} against {labels[0]!r}"]
        scatter = Scatter(1.0, n_measurements=self._n_measurements)
        summaries = Summaries(
            Summary(formula, rivals, Bernoulli.name, scatter, subject)
            for formula, rivals, subject in zip(
                formulas, self._each("rivals_"), subjects, strict=True
            )
        )
        return summaries[0] if len(summaries) == 1 else summaries

    def _as_regressor(self, y: ArrayLike) -> tuple[SymbolicRegressor, Floats]:
        """A regressor that predicts the probability, and the labels as 0 and 1, for plots."""
        regressor, labels = SymbolicRegressor(), checked_labels(y, type(self).__name__)
        regressor.__dict__.update(vars(self), formula_=self.probability_formula())
        if not np.isin(labels, self.classes_).all():
            raise ValueError(f"y holds labels that are not among {self.classes_.tolist()}.")
        regressor._rework(probability_of)
        regressor.noise_, regressor._scatter = Bernoulli.name, {"level": np.nan}
        return regressor, (labels == self.classes_[1]).astype(np.float64)

    def _formulas(self, index: int | None) -> list[FormulaTree]:
        check_is_fitted(self, "formula_")
        if len(self.classes_) == 2:
            return [self._member(index)]
        if index is not None:
            raise ValueError(
                "index is for two classes. With more, each has its own front: "
                "pareto_front_[k][index] is a formula for the score of classes_[k]."
            )
        return self._each("formula_")

    def _fit_in_place(self, X: ArrayLike, y: ArrayLike, **per_row: Any) -> None:
        self._check_running_parameters()
        is_warm = self.warm_start and hasattr(self, "formula_")
        compile_kernels()
        budget = Budget(self.max_iter, self.max_time)
        labels = checked_labels(y, type(self).__name__)
        inputs = estimator_inputs(self, X, not is_warm)
        check_consistent_length(inputs, labels)
        classes, positions = encoded(labels, per_row["sample_weight"])
        if is_warm and classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"A warm start needs the classes {self.classes_.tolist()}, got {classes.tolist()}."
            )
        if len(classes) > 2 and self.monotonic_cst is not None:
            raise ValueError(f"monotonic_cst is for two classes, but y holds {len(classes)}.")
        data = Dataset.of(inputs, positions, **per_row, copies_count=True)
        problem = Softmax(data, log_class_weights(self.class_weight, classes, data))
        self.classes_, self._n_measurements = classes, round(data.n_measurements)
        with reproducible_numerics():
            if len(classes) > 2:
                self._fit_in_turns(X, y, problem, budget, is_warm)
            else:
                turn = self._turn(0, is_warm)
                turn._take_turn(X, y, problem.alone(1))
                self._adopt([turn], turn.n_iter_)


def _with_reference(scores: Floats) -> Floats:
    """A column for each class: log odds are the second's score if the first has zero."""
    return scores if scores.ndim == 2 else np.c_[np.zeros(len(scores)), scores]


def _probabilities(scores: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """In a form that survives overflow. Evaluated, exp(w + x) would become exp(w)*exp(x)."""
    everyone = scores if len(scores) > 1 else [*scores, sympy.S.Zero]

    def probability(position: int) -> sympy.Expr:
        others = [*everyone[:position], *everyone[position + 1 :]]
        odds = (sympy.exp(other - everyone[position], evaluate=False) for other in others)
        return 1 / sympy.Add(1, *odds, evaluate=False)

    return [*map(probability, range(len(scores)))]
