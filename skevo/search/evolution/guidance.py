"""How a guided population begins, on an island or in a `FormulaPopulation`."""

from collections.abc import Sequence

import numpy as np

from skevo.kernels.instructions import Floats
from skevo.search.evolution.population import Population
from skevo.search.options import SearchOptions
from skevo.search.transforms.screening import screen


class Guidance:
    """The columns that best explain `residuals` beside the `known` ones, and formulas in them."""

    def __init__(
        self,
        population: Population,
        seed: int,
        X: Floats,
        residuals: Floats,
        known: Sequence[int] = (),
    ) -> None:
        self.population, generator = population, np.random.default_rng(seed)
        self.inputs = screen(X, residuals, known, generator, population.objective.counter)
        self.linear_models = population.linear_models(self.inputs)

    def start(self, library_size: int, options: SearchOptions) -> None:
        """From now on, the population aims its moves at these columns."""
        self.population.start_guiding(self.inputs, library_size, options)
