"""`FormulaPopulation`: the genetic algorithm, one step at a time."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from random import Random
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar

from skevo.estimators.finishing import record_of
from skevo.estimators.guesses import normal_forms
from skevo.expression.compiling import Compiled
from skevo.expression.conversion import to_normal_form
from skevo.expression.normal_form import Sum, variable, with_weights
from skevo.expression.operators import FUNC_OPERATIONS, Operator
from skevo.fitting.dataset import Dataset
from skevo.fitting.last_fit import last_fit
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.kernels.instructions import Floats
from skevo.kernels.program import compile_kernels
from skevo.model.digits import with_digits
from skevo.model.inputs import checked_inputs, checked_pair, column_names, default_names
from skevo.model.measuring import measured
from skevo.model.tree import FormulaTree
from skevo.search.constraints.check import Constraints
from skevo.search.constraints.space import (
    DEFAULT_MAX_COMPLEXITY,
    Space,
    resolve_constants,
    resolve_operators,
)
from skevo.search.evolution.guidance import Guidance
from skevo.search.evolution.offspring import OffspringEvaluator
from skevo.search.evolution.population import Population
from skevo.search.mutation.blind import BlindVariation
from skevo.search.objective import Objective
from skevo.search.options import EvolutionOptions, Pressure, SearchOptions
from skevo.search.scoring.pareto import Individual
from skevo.search.work import WorkCounter
from skevo.utils.checks import check_real
from skevo.utils.seeding import RandomStateLike, draw_seed
from skevo.utils.threads import reproducible_numerics

LIBRARY_SIZE = 3000
SAME_LOSS = 1e-6  # Losses this near are equal, and the simpler formula is the better.


class FormulaPopulation:
    """A population of formulas that you evolve yourself. Iterating gives each as a `FormulaTree`.

    `SymbolicRegressor` runs this same generation on each of its islands. A formula that is
    undefined on one of the rows is dropped, and the next generation fills its place. A pickle
    holds the formulas and none of the rows.

    Parameters
    ----------
    input_num : int, default=1
        The number of columns.
    weights_num : int, default=2
        The most weights in a formula.
    constants : sequence of float, optional
        The pool of constants; it must hold 0, 1, 2 and -1.
    my_func : sequence of Operator or str, optional
        The operations; by default `FUNC_OPERATIONS`.
    my_prob : sequence of float, optional
        Their relative probabilities; by default equal.
    weights_popul : int, default=3
        Starting weight vectors, drawn from -2..2, for each formula. Guided, children inherit their
        weights, and this is the number of fresh starts in one restart move.
    prob_func : float, default=0.3
        The probability that a child has one operation changed.
    prob_vertex : float, default=0.4
        The probability that a child has a vertex added.
    prob_crossover : float, default=0.5
        The probability that a child takes a subtree from a second parent.
    cull_ratio : float, default=0.2
        The worst share, which does not breed.
    elite_ratio : float, default=0.1
        The best share, which passes on unchanged.
    alg_probMoo : float, default=0.8
        The probability that a generation ranks by mean error and complexity, rather than by mean
        and least error.
    prob_reduction : float, default=0.9
        The probability that a fitted child's needless weights are pruned or snapped.
    lmd : float, default=0
        The best formula is the one with the least ``mse + lmd*complexity``.
    guided : bool, default=False
        Aim the moves by the fit's sensitivities, as the estimator does.
    random_state : int, numpy.random.RandomState or numpy.random.Generator, optional
        An integer makes the result repeatable.
    """

    def __init__(
        self,
        input_num: int = 1,
        weights_num: int = 2,
        constants: Sequence[float] | None = None,
        my_func: Sequence[Operator | str] | None = None,
        my_prob: ArrayLike | None = None,
        *,
        weights_popul: int = EvolutionOptions.weights_popul,
        prob_func: float = EvolutionOptions.prob_func,
        prob_vertex: float = EvolutionOptions.prob_vertex,
        prob_crossover: float = EvolutionOptions.prob_crossover,
        cull_ratio: float = EvolutionOptions.cull_ratio,
        elite_ratio: float = EvolutionOptions.elite_ratio,
        alg_probMoo: float = EvolutionOptions.alg_probMoo,
        prob_reduction: float = EvolutionOptions.prob_reduction,
        lmd: float = 0.0,
        guided: bool = False,
        random_state: RandomStateLike = None,
    ) -> None:
        check_scalar(input_num, "input_num", Integral, min_val=1)
        check_scalar(weights_num, "weights_num", Integral, min_val=0)
        check_real(lmd, "lmd", min_val=0)
        functions = FUNC_OPERATIONS if my_func is None else my_func
        operators = resolve_operators(functions, my_prob, "my_func", "my_prob")
        pool = resolve_constants(constants)
        self._constraints = Constraints(
            Space(input_num, operators, pool, DEFAULT_MAX_COMPLEXITY, weights_num)
        )
        self._options = EvolutionOptions(
            *(guided, weights_popul, prob_func, prob_vertex, prob_crossover),
            *(cull_ratio, elite_ratio, alg_probMoo, prob_reduction),
        )
        self._rng = Random(draw_seed(random_state))
        self._lmd, self._names = float(lmd), default_names(input_num)
        self._size = 0
        self._columns = self._names  # as the last table called them
        # The formulas wait here, when new or unpickled, until rows make a population of them.
        self._waiting: list[FormulaTree] = []
        self._population: Population | None = None
        self._data: Dataset

    def start_popul(self, n: int) -> Self:
        """Start afresh with `n` random formulas."""
        check_scalar(n, "n", Integral, min_val=1)
        return self._start(
            BlindVariation(self._constraints.space, self._options, self._rng).random_formulas(n)
        )

    def start_popul_func(self, n: int, formula: FormulaTree | str) -> Self:
        """Start afresh with `n` copies of a formula; text names the columns x0, x1, ..."""
        check_scalar(n, "n", Integral, min_val=1)
        space = self._constraints.space
        if not isinstance(formula, FormulaTree):
            formula = FormulaTree.parse(formula, self._names, space.operators)
        if len(formula.feature_names) != space.n_inputs:
            raise ValueError(f"formula is for {len(formula.feature_names)} columns, not input_num.")
        try:
            start = to_normal_form(formula.base)
        except ArithmeticError as error:
            raise ValueError(f"formula is defined nowhere: {error}") from error
        if not space.contains(start):
            raise ValueError(f"formula {formula} needs more than my_func and weights_num allow.")
        return self._start([start] * n)

    def ask(self, inp: ArrayLike, targ: ArrayLike) -> Self:
        """One generation, with weights drawn but not fitted."""
        return self.run(inp, targ, 1)

    def askfit(self, inp: ArrayLike, targ: ArrayLike, iterfit: int = 20) -> Self:
        """One generation, with `iterfit` optimiser steps a fit."""
        return self.runfit(inp, targ, iterfit, 1)

    @reproducible_numerics()
    def run(self, inp: ArrayLike, targ: ArrayLike, iter: int = 100) -> Self:
        """Evolve for `iter` generations, with weights drawn but not fitted."""
        check_scalar(iter, "iter", Integral, min_val=1)
        self._meet(inp, targ, None, evolves=True)
        for _ in range(iter):
            self._met().recombine()
        return self.sort()

    @reproducible_numerics()
    def runfit(
        self, inp: ArrayLike, targ: ArrayLike, iterfit: int = 20, iter: int | None = None
    ) -> Self:
        """Evolve for `iter` generations, if given, then give every formula a last fit."""
        check_scalar(iterfit, "iterfit", Integral, min_val=1)
        n_generations = 0 if iter is None else check_scalar(iter, "iter", Integral, min_val=1)
        self._meet(inp, targ, iterfit, evolves=iter is not None)
        population = self._met()
        for _ in range(n_generations):
            population.recombine()
        population.members = [self._last_fit(member, iterfit) for member in population.members]
        return self.sort()

    def fit(self, inp: ArrayLike, targ: ArrayLike, iterfit: int = 100) -> Self:
        """Fit every formula's weights, changing no shape."""
        return self.runfit(inp, targ, iterfit)

    @reproducible_numerics()
    def recombine(self) -> Self:
        """One more generation, on the rows and with the fitting of the last call."""
        self._met().recombine()
        return self.sort()

    @reproducible_numerics()
    def reduction(self) -> Self:
        """Prune and snap every formula's needless weights. Like terms are always merged."""
        if population := self._population:
            population.members = [population.evaluator.reduced(each) for each in population.members]
            self.sort()
        return self

    def sort(self) -> Self:
        """Put the best formula first, and the others in the order of their Pareto rank."""
        population = self._met()
        population.sort()
        best = self._best()
        population.members.sort(key=lambda member: member is not best)
        return self

    def predict(self, inp: ArrayLike) -> Floats:
        """The best formula's values; `inp` has shape (n,) or (n, input_num)."""
        return self._leader().evaluate(checked_inputs(inp, self._columns))

    def get_weights(self) -> Floats:
        """The best formula's weights."""
        return self._leader().weights

    def to_str(self) -> str:
        """The best formula as text."""
        return self._leader().to_str()

    def __len__(self) -> int:
        return len(self._population.members if self._population else self._waiting)

    def __iter__(self) -> Iterator[FormulaTree]:
        if self._population:
            return map(self._tree, self._population.members)
        return map(copy, self._waiting)  # A tree can be fitted in place.

    def __getstate__(self) -> dict[str, Any]:
        """The settings, and the formulas in their saved form. The rows stay behind."""
        space = self._constraints.space
        return {
            "parameters": {
                "input_num": space.n_inputs,
                "weights_num": space.max_weights,
                "constants": space.constants,
                "my_func": list(space.operators),
                "my_prob": list(space.operators.values()),
                "lmd": self._lmd,
                **vars(self._options),
            },
            "size": self._size,
            "columns": self._columns,
            "formulas": list(self),
            "random": self._rng.getstate(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        FormulaPopulation.__init__(self, **state["parameters"])
        self._rng.setstate(state["random"])
        self._size, self._waiting = state["size"], state["formulas"]
        self._columns = state.get("columns", self._names)

    def _start(self, formulas: list[Sum]) -> Self:
        records = [record_of(formula, self._names, self._constraints) for formula in formulas]
        self._waiting = [FormulaTree(replace(record, lmd=self._lmd)) for record in records]
        self._size, self._population = len(formulas), None
        return self

    def _meet(self, inp: ArrayLike, targ: ArrayLike, max_steps: int | None, evolves: bool) -> None:
        """Score the present formulas on these rows, unless that has just been done."""
        if not len(self):
            raise ValueError("The population is empty: call start_popul first.")
        compile_kernels()
        data, old = Dataset.of(*checked_pair(inp, targ, self._names)), self._population
        self._columns = column_names(inp) or self._names
        if old and old.evaluator.max_steps == max_steps and self._data.equals(data):
            return
        objective, shared = (
            Objective(data, Likelihood(), WorkCounter()),
            (self._constraints, self._options),
        )
        population = Population(objective, *shared, self._size, self._rng, Pressure())
        # A guided evaluator would reshape the formulas as it took them in.
        plain = OffspringEvaluator(objective, *shared, self._rng)
        population.evaluator.max_steps = plain.max_steps = max_steps
        formulas = [each.formula for each in old.members] if old else normal_forms(self._waiting)
        population.members = [member for each in formulas for member in plain.evaluate(each)]
        if not population.members and evolves:
            population.members = plain.evaluate(variable(0))
        if not population.members:
            raise ValueError("None of the population's formulas is defined on all of these rows.")
        if self._options.guided:
            guidance = Guidance(population, self._rng.getrandbits(63), data.X, data.y)
            guidance.start(LIBRARY_SIZE, SearchOptions())
            population.newcomers = guidance.linear_models
        self._population, self._data = population, data
        self._variance = Likelihood().spread(data) ** 2

    def _met(self) -> Population:
        if self._population is None:
            raise NotFittedError("The population holds no rows: call fit, run or runfit first.")
        return self._population

    def _leader(self) -> FormulaTree:
        """The best formula. A pickle keeps it first, with its loss."""
        if self._population is None and self._waiting and self._waiting[0].loss is not None:
            return self._waiting[0]
        return self._tree(self._best())

    def _last_fit(self, member: Individual, max_steps: int) -> Individual:
        evaluator, program = self._met().evaluator, Compiled(member.formula).program
        last_fit(program, self._data, Likelihood(), max_steps)
        fit = evaluator.objective.try_as_is(with_weights(member.formula, program.weights.tolist()))
        refitted = fit and evaluator.member(fit)
        if not refitted:
            return member
        return replace(refitted, mean_score=refitted.score + member.mean_score - member.score)

    def _mse(self, member: Individual) -> float:
        return member.misfit * self._variance

    def _best(self) -> Individual:
        members = self._met().members
        totals = [self._mse(each) + self._lmd * each.formula.complexity for each in members]
        limit = min(totals) * (1 + SAME_LOSS)
        tied = [each for each, total in zip(members, totals, strict=True) if total <= limit]
        return min(tied, key=lambda member: member.formula.complexity)

    @reproducible_numerics()
    def _tree(self, member: Individual) -> FormulaTree:
        record = record_of(member.formula, self._names, self._constraints)
        record = measured(record, self._data, Likelihood(), Noise(Likelihood()))
        record = with_digits(record, self._data, Noise(Likelihood()))
        return FormulaTree(replace(record, lmd=self._lmd))
