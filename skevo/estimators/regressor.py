"""`SymbolicRegressor`: a formula for a numeric target, with its noise and its uncertainty."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from skevo.estimators.base import BaseSymbolicEstimator
from skevo.estimators.migration import regressor_from_version_1
from skevo.expression.operators import fexp
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import NAMED_FAMILIES
from skevo.fitting.noise import KNOWN, Noise
from skevo.fitting.reweighting import predictions_of
from skevo.kernels.instructions import Floats
from skevo.model.front import Rivals
from skevo.model.inputs import estimator_inputs, estimator_pair
from skevo.model.links import exponential_of, logarithm_of, reworked, through_logarithm
from skevo.model.record import Record
from skevo.model.scatter import Scatter
from skevo.model.summary import Summary
from skevo.model.tree import FormulaTree
from skevo.model.undefined import UndefinedRowsWarning, fill_undefined
from skevo.search.constraints.check import Constraints
from skevo.search.islands.problem import SAMPLE_ROWS
from skevo.utils.checks import checked_sigma


class SymbolicRegressor(RegressorMixin, BaseSymbolicEstimator):
    """Find a short formula that fits a table.

    A genetic algorithm evolves the formula's shape while least squares fits its weights.

    Parameters
    ----------
    operators : collection or mapping of str or Operator, optional
        The operators to build with; a mapping also gives each one's relative probability. The
        names are add, sub, mul, div, pow, sqrt, exp, log, abs, sin, cos, tanh, arctan, arcsin,
        sinc, gauss, min, max and where. The default is add, sub, mul, div, pow, sqrt, exp, log,
        abs, sin, cos, tanh and arcsin.
    constants : sequence of float, optional
        The pool of exact numbers that weights may become, with small multiples. It must hold 0, 1,
        2 and -1. The default adds 3, sqrt(2), e and pi.
    population_size : int, default=60
        Formulas on each island.
    max_iter : int, optional
        Generations, summed over all islands.
    max_time : float, optional
        Seconds. With neither limit, the search does a fixed amount of work, about 10 s, and ends
        early once it has stalled. An exact fit ends every search. Only `max_time` makes the result
        depend on the clock.
    max_complexity : int, optional
        The largest formula, at most 199; by default 80, or enough for a weighted sum of all
        columns. An input, a constant or an arithmetic operation counts 1, a weight 2, and a
        function what its definition says.
    model_selection : {"auto", "accuracy", "score"}, default="auto"
        Choose the most probable formula, the front member with the least `loss`, or the knee.
    loss : str, Quantile or callable, default="auto"
        "auto" lets the evidence choose constant, growing or heavy-tailed noise, and reports
        squared errors. Also "squared_error", "relative", "absolute_error", "huber",
        ``Quantile(q)``, or a vectorised function of (y_true, y_pred) that gives each row's loss
        and is least where the two are equal. "poisson", for counts, and "gamma", for positive
        amounts, report their deviance and give a formula that is positive.
    guesses : sequence of str, sympy.Expr or FormulaTree, optional
        Formulas that you think likely, such as ``"a*exp(-b*t)"``. Names that are no column are
        weights. Each is reported among `rivals_`, and together they have half of the prior.
    template : str, optional
        The skeleton of every formula, such as ``"viscosity*f(weight) + c"``. A called name that is
        no operator is a hole, which the search fills. Other names that are no column are weights.
    required_features : array-like of str, int or bool, optional
        Columns that every formula but the fallback constant must use.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        Columns whose values are labels, beside those of categories or text. Any weight may take a
        value for each of their levels.
    standard_curves : bool, default=True
        Try the named curves of textbooks, such as the logistic, beside the search's own formulas.
    monotonic_cst : array-like of shape (n_features,) or dict, optional
        1 where the formula must not fall as a column grows, -1 where it must not rise, and 0
        elsewhere, over the training range. A dict maps column names to these.
    max_nesting : int, optional
        How deep functions, `sqrt` included, may stand inside each other; at most 32.
    exponents : {"any", "half-integer", "integer"}, default="any"
        Which exponents formulas may have.
    units : dict of str to str, optional
        Every column's physical unit, as Pint reads it, with "" for a pure number.
    target_units : str, optional
        The target's unit; goes with `units`.
    guided : bool, default=True
        Aim the moves by the fit's sensitivities. False gives the plain genetic algorithm.
    weights_popul : int, default=3
        Fresh starting weight vectors to try, as for `FormulaPopulation`.
    prob_func, prob_vertex, prob_crossover, prob_reduction : float
        The rates of variation, as for `FormulaPopulation`.
    cull_ratio, elite_ratio, alg_probMoo : float
        The rates of selection, as for `FormulaPopulation`.
    warm_start : bool, default=False
        Start from the front of the last fit.
    callback : callable, optional
        Called with a `SearchState` after each generation; a true answer stops the search. So that
        it can, the search then stays in this process, whatever `n_jobs` is.
    n_islands : int, optional
        Islands in each round, all with equal work. By default four; under `max_time`, at least four
        and the same number for each worker.
    n_jobs : int, optional
        Processes for the islands, as in joblib; up to `n_islands` help. Without `max_time`, the
        result does not depend on it.
    random_state : int, numpy.random.RandomState or numpy.random.Generator, optional
        An integer makes the result repeatable.
    verbose : int, default=0
        1 shows a progress bar with the best formula so far.

    Attributes
    ----------
    formula_ : FormulaTree
        The chosen formula.
    rivals_ : Rivals
        Distinct formulas, most probable first, each with its `probability`.
    pareto_front_ : ParetoFront
        The best formula found at each complexity, simplest first. It always holds `formula_`.
    holes_ : dict of str to FormulaTree
        What fills each hole of the template, in `formula_`.
    noise_ : str
        "constant", "growing", "heavy-tailed", "poisson", "gamma", or "known" if `fit` was given
        `sigma`.
    history_ : dict of ndarray
        The "generation", "loss" and "complexity" of each formula that took the lead.
    n_iter_ : int
        Generations run.
    stop_reason_ : str
        "target" (the fit is exact), "stalled", "work", "max_iter", "max_time", "callback",
        "interrupted" or "workers_lost".
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        sigma: ArrayLike | None = None,
    ) -> Self:
        """Search for formulas. After Ctrl-C, the estimator holds the best found so far.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating a row. Only their ratios matter, except in a
            table of frequencies or of counts.
        sigma : array-like of shape (n_samples,), optional
            The known standard deviation of each y, in place of `sample_weight`. It fixes the
            noise, and gives each formula a `chi_square` and absolute standard errors.
        """
        return self._fit(X, y, sample_weight=sample_weight, sigma=sigma)

    def predict(self, X: ArrayLike, index: int | None = None, return_std: bool = False) -> Any:
        """The chosen formula's value on each row.

        Where it is undefined, the most accurate front member that is defined there answers, with
        one `UndefinedRowsWarning`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        index : int, optional
            Use this member of `pareto_front_` alone; it gives NaN where it is undefined.
        return_std : bool, default=False
            Also return the curve's standard deviation: from the weights' uncertainty and, unless
            `index` is given, from the rivals' disagreement.
        """
        formula = self._member(index)
        rows = estimator_inputs(self, X)
        predictions = formula.evaluate(rows)
        deviations = None
        if return_std:
            rivals = self.rivals_ if index is None else Rivals(())
            deviations = rivals.deviations(rows, formula, predictions)
        front: Sequence[FormulaTree] = self.pareto_front_
        is_positive = self.noise_ in NAMED_FAMILIES
        if is_positive and not (predictions >= 0).all():  # Where it is negative, it is no mean.
            predictions[predictions < 0] = np.nan
            formula, front = through_logarithm(formula), [*map(through_logarithm, front)]
        if index is None and (problem := fill_undefined(predictions, rows, formula, front)):
            warnings.warn(problem, UndefinedRowsWarning, stacklevel=2)
        if is_positive:
            predictions = np.maximum(predictions, np.finfo(np.float64).tiny)
        return (predictions, deviations) if return_std else predictions

    def predict_interval(
        self, X: ArrayLike, coverage: float = 0.95, *, sigma: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper limits of a new measurement at each row.

        They allow for the noise, the weights' uncertainty and the rivals' disagreement, and are NaN
        where the chosen formula is undefined.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        coverage : float, default=0.95
            The share of new measurements that should lie between the limits.
        sigma : array-like of shape (n_samples,), optional
            The new measurements' known errors. By default they are like the training rows'.
        """
        predictions, deviations = self.predict(X, return_std=True)
        scatter = Scatter(**self._scatter)
        if np.isnan(scatter.level):
            raise ValueError("This estimator was saved without its noise level: fit it again.")
        errors = None if sigma is None else checked_sigma(sigma, len(predictions))
        return scatter.interval(predictions, deviations, coverage, errors)

    def summary(self) -> Summary:
        """The formula, its weights with their errors, the noise and the rivals, for a reader.

        It prints as text, shows as a table in a notebook, and has a `latex` method.
        """
        return Summary(self._member(None), self.rivals_, self.noise_, Scatter(**self._scatter))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(
            state if "standard_curves" in state else regressor_from_version_1(state)
        )

    @property
    def _has_log_link(self) -> bool:
        return isinstance(self.loss, str) and self.loss in NAMED_FAMILIES

    def _fit_in_place(self, X: ArrayLike, y: ArrayLike, **per_row: Any) -> None:
        """Under a log link the search works on logarithms, and users hold means."""
        if self._has_log_link and self.warm_start and hasattr(self, "formula_"):
            self._rework(lambda record: replace(record, base=logarithm_of(record.base)))
        super()._fit_in_place(X, y, **per_row)
        if self._has_log_link:
            self._rework(lambda record: replace(record, base=exponential_of(record.base)))

    def _rework(self, change: Callable[[Record], Record]) -> None:
        front, self.rivals_ = reworked(self.pareto_front_, self.rivals_, change)
        self.pareto_front_, self.formula_ = front, front[front.chosen]

    def _training_data(self, X: ArrayLike, y: ArrayLike, reset: bool, **per_row: Any) -> Dataset:
        inputs, target = estimator_pair(self, X, y, reset)
        are_counts = self._has_log_link and self.loss == "poisson" and not np.any(target % 1)
        return Dataset.of(inputs, target, **per_row, copies_count=are_counts)

    def _stated_noise(self, data: Dataset) -> tuple[Noise, bool]:
        noise = Noise.stated(self.loss, data).linked()
        return noise, self.loss == "auto" and noise.kind != KNOWN

    def _constraints(self, data: Dataset, sample: Dataset, names: tuple[str, ...]) -> Constraints:
        constraints = super()._constraints(data, sample, names)
        if not self._has_log_link:
            return constraints
        # The formula that users see has an exponential around it, and a logarithm has no unit.
        space = constraints.space
        space = replace(space, max_complexity=max(space.max_complexity - fexp.complexity, 1))
        units = constraints.units and constraints.units.for_pure_target()
        return replace(constraints, space=space, units=units)

    def _store_noise(self, data: Dataset, noise: Noise) -> None:
        self.noise_, sample = noise.kind, data[:SAMPLE_ROWS]
        predictions = predictions_of(sample, noise.likelihood, self.formula_.evaluate(sample.X))
        scatter = Scatter.of(sample, noise, predictions, self.formula_.record.n_fitted)
        scatter = replace(scatter, n_measurements=round(data.n_measurements))
        self._scatter = asdict(scatter)  # Plain data, so that a pickle names no private class.
