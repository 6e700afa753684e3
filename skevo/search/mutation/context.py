"""What a guided move may look at: the parent's linearization and the libraries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from skevo.expression.normal_form import Factor, Input, Sum, Term, multiply, product
from skevo.expression.numbers import ONE
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize
from skevo.search.constraints.space import Space
from skevo.search.fit import Linearization
from skevo.search.library.term_scoring import Library, Suggestion
from skevo.search.library.term_sets import TermSet
from skevo.search.objective import Objective

SHORTLIST = 8  # The best term by a linear estimate is often not the best after a fit.
PARSIMONIES = (0.03, 0.1, 0.25)  # from the term that gains most to a small one that gains some


@dataclass
class MutationContext:
    """One parent, linearized, with all that a move may use to change it."""

    linearization: Linearization
    objective: Objective
    space: Space
    rng: Random
    inputs: Sequence[int]  # the columns that this island combines
    positive_inputs: Sequence[int]
    terms: Library
    bases: Library
    arguments: TermSet  # of waves
    axes: TermSet  # two of which make a plane wave's argument
    n_starts: int

    def draw_site(self) -> int:
        return self.rng.randrange(len(self.linearization.sites))

    def draw_term(self) -> tuple[int, int, Term]:
        """A site, the position of a term in it, and that term; all terms are equally likely."""
        sites = self.linearization.sites
        site = self.rng.choices(range(len(sites)), [len(each.sum.terms) for each in sites])[0]
        position = self.rng.randrange(len(sites[site].sum.terms))
        return site, position, sites[site].sum.terms[position]

    def ask(self, library: Library, gain: Floats, freed: Floats | None = None) -> list[Suggestion]:
        """The best entry and one from the shortlist, allowing for a refit along those `freed`."""
        jacobian = self.linearization.jacobian
        if freed is not None:
            jacobian = factorize(np.vstack([jacobian.basis, freed]), jacobian.unexplained)
        parsimony = self.rng.choice(PARSIMONIES)
        ranked = library.best(gain, jacobian.basis, jacobian.unexplained, parsimony, SHORTLIST)
        chosen = ranked[:1] + self.rng.sample(ranked[1:], min(1, len(ranked[1:])))
        return [library.suggestion(*each) for each in chosen]

    def typical(self, formula: Sum) -> float:
        """The formula's median magnitude. Raises ArithmeticError if it has none."""
        magnitudes = np.sort(np.abs(self.objective.evaluate(formula)))
        return _usable(magnitudes[len(magnitudes) // 2] or magnitudes[-1])

    def standing_in(self, site: int, position: int, factors: Sequence[Factor]) -> Sum:
        """The formula in which a multiple of `factors` takes a term's place as best it can."""
        place, coefficient = self.linearization.sites[site], 1.0
        if place.path or self.objective.skeleton:  # The outermost coefficients are solved for.
            gain = self.linearization.sensitivity(site)
            new = gain * self.objective.evaluate(product(ONE, *factors))
            old = gain * self.linearization.term_values(site, position)
            coefficient = _usable(float((new @ old) / (new @ new)))
        return place.with_term(position, multiply(coefficient, factors))

    def loosened(self, term: Term) -> Term:
        """The term with the exponents of all positive columns free, at zero where it lacks one."""
        factors = [*term.factors, *((Input(column), 0.0) for column in self.positive_inputs)]
        return multiply(float(term.coefficient), factors)

    def logarithms(self) -> Floats:
        return np.log(self.objective.X[:, self.positive_inputs].T)


def _usable(value: float) -> float:
    if not (value and math.isfinite(value)):
        raise ArithmeticError("The move has no usable scale on these rows.")
    return float(value)
