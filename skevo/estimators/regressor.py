"""`SymbolicRegressor`: validate, run the search, expose the result."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from skevo.estimators.finishing import Finisher, seconds_to_reserve
from skevo.estimators.guesses import Guess, fitted_guesses, normal_forms
from skevo.estimators.migration import regressor_from_version_1
from skevo.estimators.monitoring import Callback, Monitor
from skevo.estimators.results import MODEL_SELECTIONS, results
from skevo.expression.operators import Operator
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import LossLike
from skevo.fitting.noise import KNOWN, Noise
from skevo.kernels.instructions import Floats
from skevo.kernels.program import compile_kernels
from skevo.model.front import Rivals
from skevo.model.inputs import default_names
from skevo.model.scatter import Scatter
from skevo.model.summary import Summary
from skevo.model.tree import FormulaTree
from skevo.model.undefined import UndefinedRowsWarning, fill_undefined
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import (
    DEFAULT_MAX_COMPLEXITY,
    DEFAULT_OPERATORS,
    LARGEST_MAX_NESTING,
    Space,
    resolve_constants,
    resolve_operators,
)
from skevo.search.constraints.units import Units
from skevo.search.islands.driver import IslandSearch
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.problem import SAMPLE_ROWS, Problem
from skevo.search.options import EvolutionOptions, SearchOptions
from skevo.utils.budget import Budget, StopReason
from skevo.utils.checks import check_choice, checked_sigma
from skevo.utils.progress import progress_bar
from skevo.utils.seeding import RandomStateLike, draw_seed
from skevo.utils.threads import reproducible_numerics

SECONDS_AFTER_INTERRUPT = 1e-3  # Finishing takes its own short grace on top of this.


class SymbolicRegressor(RegressorMixin, BaseEstimator):
    """Find a short formula that fits a table.

    A genetic algorithm evolves the formula's shape while least squares fits its weights.

    Parameters
    ----------
    operators : collection or mapping of str or Operator, optional
        The operators to build with; a mapping also gives each one's relative probability. The
        names are add, sub, mul, div, pow, sqrt, exp, log, abs, sin, cos, tanh, arctan, arcsin,
        sinc, gauss, min, max and where. The default is add, sub, mul, div, pow, sqrt, exp, log,
        sin, cos, tanh and arcsin.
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
    max_complexity : int, default=80
        The largest formula, at most 199. An input, a constant or an arithmetic operation counts
        1, a weight 2, and a function what its definition says.
    model_selection : {"auto", "accuracy", "score"}, default="auto"
        Choose the most probable formula, the front member with the least `loss`, or the knee.
    loss : str, Quantile or callable, default="auto"
        "auto" lets the evidence choose constant, growing or heavy-tailed noise, and reports
        squared errors. Also "squared_error", "relative", "absolute_error", "huber",
        ``Quantile(q)``, or a vectorised function of (y_true, y_pred) that gives each row's loss
        and is least where the two are equal.
    guesses : sequence of str, sympy.Expr or FormulaTree, optional
        Formulas that you think likely, such as ``"a*exp(-b*t)"``. Names that are no column are
        weights. Each is reported among `rivals_`, and together they have half of the prior.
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
    n_jobs : int, optional
        Processes for the islands, as in joblib; up to four help. The result does not depend on it.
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
    noise_ : str
        "constant", "growing", "heavy-tailed", or "known" if `fit` was given `sigma`.
    history_ : dict of ndarray
        The "generation", "loss" and "complexity" of each formula that took the lead.
    n_iter_ : int
        Generations run.
    stop_reason_ : str
        "target" (the fit is exact), "stalled", "work", "max_iter", "max_time", "callback" or
        "interrupted".
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had any.
    """

    _search_options = SearchOptions()  # The screening benchmark sets others.

    def __init__(
        self,
        *,
        operators: Iterable[str | Operator] | Mapping[str | Operator, float] | None = None,
        constants: Sequence[float] | None = None,
        population_size: int = 60,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_complexity: int = DEFAULT_MAX_COMPLEXITY,
        model_selection: str = "auto",
        loss: LossLike = "auto",
        guesses: Sequence[Guess] | None = None,
        standard_curves: bool = True,
        monotonic_cst: ArrayLike | Mapping[str, int] | None = None,
        max_nesting: int | None = None,
        exponents: str = "any",
        units: Mapping[str, str] | None = None,
        target_units: str | None = None,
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
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
    ) -> None:
        self.operators = operators
        self.constants = constants
        self.population_size = population_size
        self.max_iter = max_iter
        self.max_time = max_time
        self.max_complexity = max_complexity
        self.model_selection = model_selection
        self.loss = loss
        self.guesses = guesses
        self.standard_curves = standard_curves
        self.monotonic_cst = monotonic_cst
        self.max_nesting = max_nesting
        self.exponents = exponents
        self.units = units
        self.target_units = target_units
        self.guided = guided
        self.weights_popul = weights_popul
        self.prob_func = prob_func
        self.prob_vertex = prob_vertex
        self.prob_crossover = prob_crossover
        self.cull_ratio = cull_ratio
        self.elite_ratio = elite_ratio
        self.alg_probMoo = alg_probMoo
        self.prob_reduction = prob_reduction
        self.warm_start = warm_start
        self.callback = callback
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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
            table of frequencies.
        sigma : array-like of shape (n_samples,), optional
            The known standard deviation of each y, in place of `sample_weight`. It fixes the
            noise, and gives each formula a `chi_square` and absolute standard errors.
        """
        before = dict(vars(self))
        try:
            self._fit(X, y, sample_weight, sigma)
        except BaseException:
            # Validation has already noted the new columns, which the old formulas do not match.
            self.__dict__ = before
            raise
        if self.stop_reason_ == StopReason.INTERRUPTED:
            raise KeyboardInterrupt
        return self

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
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        predictions = formula.evaluate(rows)
        deviations = None
        if return_std:
            rivals = self.rivals_ if index is None else Rivals(())
            deviations = rivals.deviations(rows, formula, predictions)
        if index is None and (
            problem := fill_undefined(predictions, rows, formula, self.pareto_front_)
        ):
            warnings.warn(problem, UndefinedRowsWarning, stacklevel=2)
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

    def sympy(self, index: int | None = None) -> sympy.Expr:
        """The chosen formula, or the front member at `index`, as a SymPy expression."""
        return self._member(index).sympy()

    def latex(self, index: int | None = None, precision: int | None = None) -> str:
        """The same as LaTeX, its weights in full or rounded to `precision` digits."""
        return self._member(index).latex(precision)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(
            state if "standard_curves" in state else regressor_from_version_1(state)
        )

    def _member(self, index: int | None) -> FormulaTree:
        check_is_fitted(self, "formula_")
        if index is None:
            return self.formula_
        size = len(self.pareto_front_)
        return self.pareto_front_[
            check_scalar(index, "index", Integral, min_val=-size, max_val=size - 1)
        ]

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, sigma: ArrayLike | None
    ) -> None:
        self._check_running_parameters()
        seed, options = draw_seed(self.random_state), EvolutionOptions.of(self)
        compile_kernels()
        budget = Budget(self.max_iter, self.max_time)
        is_warm = self.warm_start and hasattr(self, "formula_")
        self._n_warm_starts: int = self._n_warm_starts + 1 if is_warm else 0
        rows, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, reset=not is_warm
        )
        names = tuple(
            map(str, getattr(self, "feature_names_in_", default_names(self.n_features_in_)))
        )
        with reproducible_numerics():
            data = Dataset.of(rows, target, sample_weight, sigma)
            problem = self._problem(data, names, options)
            incumbents = normal_forms(self.pareto_front_) if is_warm else []
            leaderboard = Leaderboard(
                problem, incumbents, fitted_guesses(self.guesses, names, problem)
            )
            # In a warm start, the same seed would walk the same paths again.
            self._search(IslandSearch(leaderboard, seed + self._n_warm_starts), data, names, budget)

    def _problem(
        self, data: Dataset, names: tuple[str, ...], evolution: EvolutionOptions
    ) -> Problem:
        sample, noise = data[:SAMPLE_ROWS], Noise.stated(self.loss, data)
        uses_curves = bool(self.standard_curves and self.guided)
        return Problem(
            sample,
            noise,
            self._constraints(data, sample, names),
            evolution,
            self.population_size,
            replace(self._search_options, standard_curves=uses_curves),
            chooses_noise=self.loss == "auto" and noise.kind != KNOWN,
        )

    def _search(
        self, search: IslandSearch, data: Dataset, names: tuple[str, ...], budget: Budget
    ) -> None:
        monitor = Monitor(search, names, budget)
        n_jobs = self.n_jobs if self.callback is None else 1

        def finish(reason: StopReason, budget: Budget) -> None:
            problem = search.leaderboard.problem
            finisher = Finisher(data, problem, names, budget)
            front, self.rivals_ = results(finisher, search.leaderboard, self.model_selection)
            self.pareto_front_, self.formula_ = front, front[front.chosen]
            self.noise_, sample = problem.noise.kind, data[:SAMPLE_ROWS]
            fit = self.formula_.evaluate(sample.X), len(self.formula_.weights)
            scatter = replace(
                Scatter.of(sample, problem.noise, *fit), n_measurements=round(data.n_measurements)
            )
            self._scatter = asdict(scatter)  # Plain data, so that a pickle names no private class.
            self.history_ = monitor.history()
            self.n_iter_ = max(search.effort.n_generations, 1)
            self.stop_reason_ = reason.value

        try:
            with progress_bar(self.verbose, self.max_iter, " generations") as report:
                observer = monitor.observer(report, self.callback)
                reason = search.run(budget, seconds_to_reserve(data, budget), n_jobs, observer)
            finish(reason, budget)
        except KeyboardInterrupt:
            hurried = Budget(None, SECONDS_AFTER_INTERRUPT)
            search.rescue()
            finish(StopReason.INTERRUPTED, hurried)

    def _constraints(self, data: Dataset, sample: Dataset, names: tuple[str, ...]) -> Constraints:
        operators = DEFAULT_OPERATORS if self.operators is None else self.operators
        space = Space(
            len(names),
            resolve_operators(operators, None, "operators", "operators"),
            resolve_constants(self.constants),
            self.max_complexity,
            max_nesting=LARGEST_MAX_NESTING if self.max_nesting is None else self.max_nesting,
            exponents=self.exponents,
        )
        units = Units.parse(self.units, self.target_units, names)
        target_range = sample.y.min(), sample.y.max()
        return Constraints.over(
            data.X, sample.X, target_range, space, units, self.monotonic_cst, names
        )

    def _check_running_parameters(self) -> None:
        check_scalar(self.population_size, "population_size", Integral, min_val=1)
        for flag in ("warm_start", "standard_curves"):
            check_scalar(getattr(self, flag), flag, (bool, np.bool_))
        if self.n_jobs is not None and not check_scalar(self.n_jobs, "n_jobs", Integral):
            raise ValueError("n_jobs must not be 0.")
        check_choice(self.model_selection, "model_selection", MODEL_SELECTIONS)
        if not (self.callback is None or callable(self.callback)):
            raise TypeError(f"callback must be callable, got {self.callback!r}.")
