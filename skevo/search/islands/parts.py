"""The smaller problems into which a sum of parts in separate columns falls."""

from dataclasses import replace

from skevo.expression.editing import substituted
from skevo.expression.normal_form import Sum, add, number, variable
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import Noise
from skevo.search.constraints.check import Constraints
from skevo.search.fit import doubt
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.problem import Problem
from skevo.search.islands.schedule import MOST_ROWS
from skevo.search.transforms.screening import MOST_INPUTS
from skevo.search.transforms.separation import Part, Partition, additive_parts, separate_columns
from skevo.search.work import WorkCounter


def new_parts(leaderboard: Leaderboard, tried: set[Partition], counter: WorkCounter) -> list[Part]:
    """The parts that the champion suggests, if the rows bear them out and they are not `tried`."""
    problem, objective = leaderboard.problem, leaderboard.scorer.objective
    guide, is_on = leaderboard.champion, problem.evolution.guided and problem.options.separation
    if not (is_on and problem.constraints.space.can_add) or objective.skeleton:
        return []
    if guide.is_exact or doubt(guide.misfit) == 1:
        return []
    target = objective.working_target()[:MOST_ROWS]
    partition = separate_columns(guide.formula, target, counter)
    if partition in tried or not 1 < len(partition) <= MOST_INPUTS:
        return []
    tried.add(partition)
    return additive_parts(guide.formula, partition, target, counter)


def next_problem(parts: list[Part], formulas: list[Sum], whole: Problem) -> Problem:
    """That of the first part without a formula. Only the sum meets the whole's constraints."""
    part, space = parts[len(formulas)], whole.constraints.space
    room = space.max_complexity // len(parts)
    space = replace(space, n_inputs=len(part.columns), max_complexity=max(room, 1))
    # A stray constant would hide a root or a quotient from the last part's transforms.
    level = _constant_of(formulas) if part is parts[-1] else 0.0
    return Problem(
        Dataset.of(part.target.X, part.target.values + level),
        Noise(Likelihood()),
        Constraints(space),
        whole.evolution,
        whole.population_size,
        replace(whole.options, standard_curves=False, separation=False),
    )


def sum_of(parts: list[Part], formulas: list[Sum]) -> Sum:
    """One formula for each part, together in the table's own columns."""
    terms = number(-_constant_of(formulas[:-1])).terms
    for part, formula in zip(parts, formulas, strict=True):
        terms += substituted(formula, [*map(variable, part.columns)]).terms
    return add(terms)


def _constant_of(formulas: list[Sum]) -> float:
    return sum((t.coefficient for each in formulas for t in each.terms if not t.factors), 0.0)
