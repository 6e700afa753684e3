"""What the objective hands back: a fit, and its neighbourhood to first order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skevo.expression.compiling import Compiled
from skevo.expression.editing import Site, sites
from skevo.expression.normal_form import Sum, with_weights
from skevo.expression.vertex import FormulaVertex
from skevo.kernels.instructions import Floats
from skevo.kernels.program import Factorization

DOUBTFUL_MISFIT = 0.1  # A fit this poor is a trend, not a law.


@dataclass
class Fit:
    """A fitted program. `misfit` is like a mean squared error, and about 1 for a constant."""

    start: Sum
    compiled: Compiled
    misfit: float
    is_unfinished: bool = False  # More steps might still help.
    tree: FormulaVertex | None = None  # if it was fitted as written; `start` is its normal form

    @cached_property
    def formula(self) -> Sum:
        weights = self.compiled.program.weights.tolist()
        return self.start if self.tree else with_weights(self.start, weights)

    @property
    def roles(self) -> list[int]:
        """Those of the formula's own weights, without the skeleton's."""
        return self.compiled.roles[: len(self.start.weights)]


@dataclass
class Linearization:
    """A fit's neighbourhood: each instruction's values and sensitivities, and the Jacobian's QR.

    Each row is multiplied by its `scale`, so that the squared `residuals` add up to the misfit.
    """

    fit: Fit
    scale: Floats
    residuals: Floats
    values: Floats
    slopes: Floats
    jacobian: Factorization

    @cached_property
    def sites(self) -> list[Site]:
        return sites(self.fit.formula)

    def sum_values(self, site: int) -> Floats:
        return self.values[self.fit.compiled.sum_rows[site]]

    def sensitivity(self, site: int) -> Floats:
        """How much each scaled residual moves when 1 is added to this sum."""
        return self.slopes[self.fit.compiled.sum_rows[site]]

    def term_effect(self, site: int, term: int) -> Floats:
        """How much each scaled residual moves, to first order, when this term is doubled."""
        return self.sensitivity(site) * self.term_values(site, term)

    def term_values(self, site: int, term: int) -> Floats:
        row = self.fit.compiled.product_rows[site][term]
        coefficient = self.sites[site].sum.terms[term].coefficient
        return (
            np.full(len(self.scale), coefficient) if row is None else coefficient * self.values[row]
        )


def doubt(misfit: float) -> float:
    """From 0 for a fit so good that a law is likely, to 1 for one that is a mere trend."""
    return min(misfit / DOUBTFUL_MISFIT, 1.0)
