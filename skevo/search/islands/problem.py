"""What a search is asked to do, and the prior knowledge that it starts from."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import sympy

from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import mapped
from skevo.expression.io.parsing import parse
from skevo.expression.normal_form import Sum
from skevo.expression.numbers import TWO, Constant
from skevo.expression.vertex import assemble, with_values
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Loss
from skevo.fitting.starts import best_start
from skevo.model.tree import FormulaTree, default_names
from skevo.search.constraints.check import Constraints
from skevo.search.options import EvolutionOptions

SAMPLE_ROWS = 4096  # Candidates are scored on at most these; only the last fit sees the rest.
GUESS_STEPS = 50

Guess: TypeAlias = str | sympy.Expr | FormulaTree


@dataclass(frozen=True)
class Problem:
    """What all islands of one round share."""

    sample: Dataset
    loss: Loss
    constraints: Constraints
    options: EvolutionOptions
    population_size: int


def fitted_guesses(
    guesses: Guess | Iterable[Guess], names: Sequence[str], problem: Problem
) -> list[Sum]:
    """The user's guesses in normal form, with weights that suit the data."""
    if isinstance(guesses, str) or not isinstance(guesses, Iterable):
        guesses = [guesses]
    formulas, space = [], problem.constraints.space
    for guess in guesses:
        try:
            if not isinstance(guess, FormulaTree):
                base, _ = parse(guess, names, space.operators)
            elif _are_same_columns(guess.feature_names, names):
                base = guess.base
            else:
                raise ValueError(f"{guess} is for the columns {guess.feature_names}, not {names}.")
            program = assemble(base)
            best_start(program, problem.sample, problem.loss, GUESS_STEPS)
            formula = to_normal_form(with_values(base, program.weights.tolist()))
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
        formulas.append(formula)
    return formulas


def _are_same_columns(some: Sequence[str], others: Sequence[str]) -> bool:
    """Columns without names match by position."""
    named = {tuple(some), tuple(others)} - {default_names(len(some))}
    return len(some) == len(others) and len(named) <= 1


def normal_forms(formulas: Iterable[FormulaTree]) -> list[Sum]:
    found = []
    for formula in formulas:
        with suppress(ArithmeticError):
            found.append(to_normal_form(formula.base))
    return found
