"""Guided mutation: linearize a parent once, then aim several moves at it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from random import Random

import numpy as np

from skevo.expression import rewrites
from skevo.expression.editing import all_terms, inner_sums, with_free_coefficients
from skevo.expression.normal_form import Sum, product
from skevo.expression.numbers import ONE
from skevo.search import work
from skevo.search.constraints.check import Constraints
from skevo.search.library import grammar
from skevo.search.library.families import Families
from skevo.search.library.term_scoring import Library
from skevo.search.library.term_sets import TermSet
from skevo.search.mutation import insertion, reshaping, waves
from skevo.search.mutation.context import MutationContext
from skevo.search.objective import Objective

Move = Callable[[MutationContext], Iterator[Sum]]


def rewrite(context: MutationContext) -> Iterator[Sum]:
    found = rewrites.rewritings(
        context.linearization.fit.formula, context.rng.sample(rewrites.REWRITES, 2)
    )
    yield from filter(context.space.contains, context.rng.sample(found, min(len(found), 2)))


# Each move, and how often it is drawn relative to the others.
MOVES: dict[Move, float] = {
    insertion.add_term: 4,
    insertion.modulate_term: 2,
    insertion.multiply_by_power: 3,
    insertion.extend_factor: 2,
    insertion.vary_exponent: 0.5,
    waves.add_wave: 1,
    waves.add_plane_wave: 0.5,
    waves.add_fast_wave: 0.25,
    reshaping.drop_part: 2,
    reshaping.loosen_path: 1.5,
    reshaping.change_factor: 4,
    reshaping.bend_factors: 6,
    reshaping.restart_weights: 0.5,
    rewrite: 1.5,
}
MOVES_PER_PARENT = 5  # which share the cost of its linearization

REUSE_SHARE = 0.25  # of parents, and of the library's size, for the parts of good formulas
MOST_PARTS = 24  # so that their products still fit that library


class GuidedMutation:
    """Holds an island's libraries, and turns a parent into aimed children."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        inputs: Sequence[int],
        library_size: int,
        dropped_moves: Collection[str],
        rng: Random,
    ) -> None:
        self.objective, self.space, self.inputs = objective, constraints.space, inputs
        self.rng, self.library_size = rng, library_size
        self.moves = {
            move: odds for move, odds in MOVES.items() if move.__name__ not in dropped_moves
        }
        self.positive_inputs = [column for column in inputs if objective.X[:, column].min() > 0]
        generator = np.random.default_rng(rng.getrandbits(63))
        self.families = Families(
            objective.X, inputs, constraints.space, constraints.units, generator
        )
        terms, bases = grammar.fresh_terms(self.families, library_size)
        self.arguments = grammar.wave_arguments(self.families)
        self.axes = grammar.wave_axes(self.families)
        self.fresh = self.reused = self._libraries(terms, bases)

    def learn_from(self, formulas: Sequence[Sum]) -> None:
        """Renew the library of parts, so that a part found once can be used again."""
        parts = list({part.shape: part for each in formulas for part in _parts(each)}.values())
        parts = self.rng.sample(parts, min(len(parts), MOST_PARTS))
        if parts:
            self.objective.counter.work += len(parts) * work.PER_CALL
            size = int(REUSE_SHARE * self.library_size)
            self.reused = self._libraries(*grammar.reused_terms(self.families, parts, size))

    def children(self, parent: Sum, n_starts: int) -> list[Sum]:
        rng, fit = self.rng, None
        with suppress(ArithmeticError):
            fit = self.objective.fit(with_free_coefficients(parent), 1)
        if fit is None:
            return []
        linearization = self.objective.linearize(fit)
        self.objective.start_from(linearization)
        libraries = self.reused if rng.random() < REUSE_SHARE else self.fresh
        context = MutationContext(
            linearization,
            self.objective,
            self.space,
            rng,
            self.inputs,
            self.positive_inputs,
            *libraries,
            self.arguments,
            self.axes,
            n_starts,
        )
        children: list[Sum] = []
        for move in rng.choices(list(self.moves), list(self.moves.values()), k=MOVES_PER_PARENT):
            with suppress(ArithmeticError):
                children.extend(move(context))
        return children

    def _libraries(self, terms: TermSet, bases: TermSet) -> tuple[Library, Library]:
        counter = self.objective.counter
        return Library(terms, counter), Library(bases, counter, logarithmic=True)


def _parts(formula: Sum) -> list[Sum]:
    parts = []
    with suppress(ArithmeticError):
        for term in all_terms(formula):
            parts.append(product(ONE, *term.factors))
            for base, _ in term.factors:
                parts += [product(ONE, (base, ONE)), *inner_sums(base)]
    return [part for part in parts if part.complexity > 2]
