"""What the estimators of formulas share: running a search, finishing it, and the exports."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Self, cast

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skevo.estimators.finishing import Finisher, seconds_to_reserve
from skevo.estimators.guesses import Guess, fitted_guesses, normal_forms
from skevo.estimators.monitoring import Callback, Monitor
from skevo.estimators.results import MODEL_SELECTIONS, results
from skevo.estimators.sampling import Sampler, sample_of
from skevo.estimators.structured.alternation import AlternatingSearch
from skevo.estimators.structured.finishing import ModelFinisher, ModelMonitor
from skevo.estimators.structured.ranking import Ranking
from skevo.estimators.structured.structure import Structure
from skevo.expression.normal_form import Input, Term, add
from skevo.expression.numbers import ONE
from skevo.expression.operators import Operator
from skevo.expression.vertex import columns_of
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import LossLike
from skevo.fitting.noise import Noise
from skevo.kernels.program import compile_kernels
from skevo.model.columns.encodings import Levels
from skevo.model.columns.gaps import whole_rows, without_gaps
from skevo.model.inputs import encodings_in, names_in
from skevo.model.tree import FormulaTree
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import (
    DEFAULT_MAX_COMPLEXITY,
    DEFAULT_OPERATORS,
    LARGEST_MAX_COMPLEXITY,
    LARGEST_MAX_NESTING,
    Space,
    resolve_constants,
    resolve_operators,
)
from skevo.search.constraints.units import Units
from skevo.search.islands.driver import IslandSearch
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.problem import Problem
from skevo.search.options import EvolutionOptions, SearchOptions
from skevo.utils.budget import Budget, StopReason
from skevo.utils.checks import check_choice
from skevo.utils.progress import progress_bar
from skevo.utils.seeding import RandomStateLike, draw_seed
from skevo.utils.threads import reproducible_numerics

ColumnChoice = str | ArrayLike

SECONDS_AFTER_INTERRUPT = 1e-3  # Finishing takes its own short grace on top of this.


class BaseSymbolicEstimator(BaseEstimator, ABC):
    """A subclass says what y means, by its data set and its noise, and documents the parameters."""

    _search_options = SearchOptions()  # The screening benchmark sets others.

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
        loss: LossLike = "auto",
        guesses: Sequence[Guess] | None = None,
        template: str | None = None,
        required_features: ColumnChoice | None = None,
        categorical_features: ColumnChoice | None = "from_dtype",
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
        n_islands: int | None = None,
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
        self.template = template
        self.required_features = required_features
        self.categorical_features = categorical_features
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
        self.n_islands = n_islands
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def holes_(self) -> dict[str, FormulaTree]:
        """What fills each hole of the template, in the chosen formula."""
        return self._member(None).holes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def sympy(self, index: int | None = None) -> sympy.Expr:
        """The chosen formula, or the front member at `index`, as a SymPy expression."""
        return self._member(index).sympy()

    def latex(self, index: int | None = None, precision: int | None = None) -> str:
        """The same as LaTeX, with the digits that keep the fit or `precision` of each weight."""
        return self._member(index).latex(precision)

    @abstractmethod
    def _training_data(self, X: ArrayLike, y: ArrayLike, reset: bool, **per_row: Any) -> Dataset:
        """Validate what `fit` was given. `reset` is scikit-learn's: note the columns afresh."""

    @abstractmethod
    def _stated_noise(self, data: Dataset) -> tuple[Noise, bool]:
        """The noise model to start from, and whether the evidence may choose another."""

    @abstractmethod
    def _store_noise(self, data: Dataset, noise: Noise) -> None:
        """Set the fitted attributes that say how the rows scatter around `formula_`."""

    def _member(self, index: int | None) -> FormulaTree:
        check_is_fitted(self, "formula_")
        if index is None:
            return self.formula_
        if isinstance(index, bool):  # It would pass for 0 or 1, and was meant for another argument.
            raise TypeError(f"index must be a position in pareto_front_, got {index}.")
        size = len(self.pareto_front_)
        return self.pareto_front_[
            check_scalar(index, "index", Integral, min_val=-size, max_val=size - 1)
        ]

    def _fit(self, X: ArrayLike, y: ArrayLike, **per_row: Any) -> Self:
        """A fit that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            self._fit_in_place(X, y, **per_row)
        except BaseException:
            # Validation has already noted the new columns, which the old formulas do not match.
            self.__dict__ = before
            raise
        if self.stop_reason_ == StopReason.INTERRUPTED:
            raise KeyboardInterrupt
        return self

    def _fit_in_place(self, X: ArrayLike, y: ArrayLike, **per_row: Any) -> None:
        self._check_running_parameters()
        seed, options = draw_seed(self.random_state), EvolutionOptions.of(self)
        compile_kernels()
        budget = Budget(self.max_iter, self.max_time)
        is_warm = self.warm_start and hasattr(self, "formula_")
        self._n_warm_starts: int = self._n_warm_starts + 1 if is_warm else 0
        with reproducible_numerics():
            data, names = self._training_data(X, y, not is_warm, **per_row), names_in(self)
            encodings, front = encodings_in(self), list(self.pareto_front_) if is_warm else []
            complete = without_gaps(data)
            problem = self._problem(complete, names, options)
            structure = Structure.of(self, names, encodings, problem)
            guesses = fitted_guesses(self.guesses, names, problem, encodings)
            seed += self._n_warm_starts  # The same seed would walk the same paths again.
            if structure.is_plain and complete is data:
                leaderboard = Leaderboard(problem, normal_forms(front), [g for g, _ in guesses])
                sampler = Sampler(data, lambda sample: self._constraints(data, sample, names))
                search = IslandSearch(leaderboard, seed, sampler.grown_problem)
                self._search(search, Monitor, Finisher, data, budget)
            else:
                ranking = Ranking(structure, problem, data, guesses, front)
                turns = cast(IslandSearch, AlternatingSearch(ranking, seed))
                self._search(turns, ModelMonitor, partial(ModelFinisher, ranking), data, budget)

    def _problem(
        self, data: Dataset, names: tuple[str, ...], evolution: EvolutionOptions
    ) -> Problem:
        noise, chooses_noise = self._stated_noise(data)
        sample = sample_of(data, noise.likelihood)
        uses_curves = bool(self.standard_curves and self.guided)
        return Problem(
            sample,
            noise,
            self._constraints(data, sample, names),
            evolution,
            self.population_size,
            replace(self._search_options, standard_curves=uses_curves, n_islands=self.n_islands),
            chooses_noise,
        )

    def _search(
        self,
        search: IslandSearch,
        new_monitor: type[Monitor],
        new_finisher: Callable[[Dataset, Problem, Sequence[str], Budget], Finisher],
        data: Dataset,
        budget: Budget,
    ) -> None:
        names, encodings = names_in(self), encodings_in(self)
        monitor = new_monitor(search, names, budget)
        n_jobs = self.n_jobs if self.callback is None else 1

        def finish(reason: StopReason, budget: Budget) -> None:
            problem = search.leaderboard.problem
            finisher = new_finisher(data, problem, names, budget)
            front, self.rivals_ = results(
                finisher, search.leaderboard, self.model_selection, encodings
            )
            self.pareto_front_, self.formula_ = front, front[front.chosen]
            self._store_noise(
                data[whole_rows(data.X, columns_of(self.formula_.base))], problem.noise
            )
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
            default_max_complexity(len(names))
            if self.max_complexity is None
            else self.max_complexity,
            max_nesting=LARGEST_MAX_NESTING if self.max_nesting is None else self.max_nesting,
            exponents=self.exponents,
        )
        stated = self.units
        if isinstance(stated, Mapping):  # Labels have none, and time has the one that it counts in.
            encodings = encodings_in(self).items()
            own = {names[i]: "" if isinstance(each, Levels) else each.unit for i, each in encodings}
            stated = {**stated, **own}
        units = Units.parse(stated, self.target_units, names)
        target_range = sample.y.min(), sample.y.max()
        return Constraints.over(
            data.X, sample.X, target_range, space, units, self.monotonic_cst, names, sample.y
        )

    def _check_running_parameters(self) -> None:
        check_scalar(self.population_size, "population_size", Integral, min_val=1)
        if self.n_islands is not None:
            check_scalar(self.n_islands, "n_islands", Integral, min_val=1)
        for flag in ("warm_start", "standard_curves"):
            check_scalar(getattr(self, flag), flag, (bool, np.bool_))
        if self.n_jobs is not None and not check_scalar(self.n_jobs, "n_jobs", Integral):
            raise ValueError("n_jobs must not be 0.")
        check_choice(self.model_selection, "model_selection", MODEL_SELECTIONS)
        if not (self.callback is None or callable(self.callback)):
            raise TypeError(f"callback must be callable, got {self.callback!r}.")


def default_max_complexity(n_columns: int) -> int:
    """Enough for a weighted sum of all columns."""
    linear = add([Term(1.0, ()), *(Term(1.0, ((Input(i), ONE),)) for i in range(n_columns))])
    return min(max(DEFAULT_MAX_COMPLEXITY, linear.complexity), LARGEST_MAX_COMPLEXITY)
