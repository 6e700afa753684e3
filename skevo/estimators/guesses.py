"""The formulas that a user brings: guesses, and the front of an earlier fit."""

import math
import reprlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

import sympy

from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import mapped
from skevo.expression.io.parsing import Parsed, parse_model
from skevo.expression.normal_form import Sum
from skevo.expression.numbers import TWO, Constant
from skevo.expression.operators import Operator
from skevo.expression.vertex import FormulaVertex, columns_of
from skevo.fitting.families import of_the_mean
from skevo.fitting.levels.effects import Varying, pairs_in
from skevo.fitting.starts import best_start, narrowed
from skevo.model.columns.encodings import Encodings, check_levels
from skevo.model.inputs import are_same_columns
from skevo.model.links import link_tree
from skevo.model.tree import FormulaTree
from skevo.search.islands.problem import Problem
from skevo.search.objective import FULL_STEPS
from skevo.search.scoring.scorer import Written

Guess: TypeAlias = str | sympy.Expr | FormulaTree


def fitted_guesses(
    guesses: Guess | Iterable[Guess] | None,
    names: Sequence[str],
    problem: Problem,
    encodings: Encodings,
) -> list[tuple[Written, Varying]]:
    """The guesses with weights that suit the data. Together they have half of the prior."""
    if guesses is None:
        return []
    guesses = (
        [guesses] if isinstance(guesses, str) or not isinstance(guesses, Iterable) else [*guesses]
    )
    fitted: list[tuple[Written, Varying]] = []
    space, likelihood = problem.constraints.space, problem.noise.likelihood
    for guess in guesses:
        try:
            tree, weight_names, varying = _read(guess, names, space.operators)
            check_uses_a_column(guess, tree, varying, names)
            check_levels(tree, varying, encodings, names)
            tree = best_start(tree, problem.sample, of_the_mean(likelihood), FULL_STEPS)
            tree = link_tree(tree, likelihood)
            tree, _ = narrowed(tree, problem.sample, likelihood, FULL_STEPS)
            formula = to_normal_form(tree)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"One of the guesses is unusable. {error}") from error
        # Fitted exponents are the scorer's to snap: an error must not depend on the data.
        if not space.contains(
            mapped(formula, exponent=lambda p: p if type(p) is Constant else TWO)
        ):
            raise ValueError(
                f"guesses holds {guess}, which operators, exponents, max_nesting or "
                "max_complexity does not allow."
            )
        # The standard curves' priors add up to 1, and so do those of the search's formulas.
        cost = -math.log(2 / len(guesses))
        fitted.append((Written(tree, tuple(weight_names), cost), varying))
    return fitted


def _read(guess: Guess, names: Sequence[str], operators: Iterable[Operator]) -> Parsed:
    if not isinstance(guess, FormulaTree):
        return parse_model(guess, names, operators)
    if not are_same_columns(guess.feature_names, names):
        raise ValueError(f"{guess} is for the columns {guess.feature_names}, not {names}.")
    return Parsed(guess.base, [*guess.record.stems_of_weights], pairs_in(guess.record.effects))


def check_uses_a_column(
    source: Guess, tree: FormulaVertex, varying: Varying, names: Sequence[str]
) -> None:
    if tree.children and not (columns_of(tree) or varying):
        raise ValueError(
            f"{source} uses none of the columns {reprlib.repr(names)}, so all its names "
            "would be weights. In a pipeline, set_output keeps the columns' names."
        )


def normal_forms(formulas: Iterable[FormulaTree]) -> list[Sum]:
    found = []
    for formula in formulas:
        with suppress(ArithmeticError):
            found.append(to_normal_form(formula.base))
    return found
