"""What a user sees of a running search: the progress bar, the callback and the history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.estimators.finishing import record_of, reported_loss
from skevo.fitting.reweighting import row_losses
from skevo.model.columns.by_level import values_on
from skevo.model.columns.figures import with_shown_digits
from skevo.model.links import presented
from skevo.model.record import Record
from skevo.model.tree import FormulaTree
from skevo.search.islands.driver import IslandSearch
from skevo.search.scoring.scorer import Candidate
from skevo.utils.budget import Budget
from skevo.utils.progress import Report

SHOWN_CHARACTERS = 70


@dataclass(frozen=True)
class SearchState:
    """What `SymbolicRegressor`'s callback receives after each generation.

    Attributes
    ----------
    generation : int
        The number of generations so far, over all islands.
    elapsed : float
        Seconds since the fit began.
    formula : FormulaTree
        The best so far. Its `loss` is that on the rows that the search is using.
    """

    generation: int
    elapsed: float
    formula: FormulaTree


Callback = Callable[[SearchState], bool | None]


class Monitor:
    """Reports on a search, in terms of the user's columns."""

    def __init__(self, search: IslandSearch, names: tuple[str, ...], budget: Budget) -> None:
        self.search, self.names, self.budget = search, names, budget

    def observer(self, report: Report, callback: Callback | None) -> Callable[[int], bool]:
        def observe(generation: int) -> bool:
            report(generation, self._describe)
            if callback is None:
                return False
            best = self._measured(self.search.best_so_far())
            try:
                return bool(callback(SearchState(generation, self.budget.elapsed, best)))
            except StopIteration:
                return True

        return observe

    def history(self) -> dict[str, NDArray[Any]]:
        champions, end = list(self.search.champions), self.search.effort.n_generations
        if champions[-1][0] < end:
            champions.append((end, champions[-1][1]))
        formulas = [self._measured(formula) for _, formula in champions]
        return {
            "generation": np.array([generation for generation, _ in champions]),
            "loss": np.array([formula.loss for formula in formulas]),
            "complexity": np.array([formula.complexity for formula in formulas]),
        }

    def _describe(self) -> str:
        best = self._measured(self.search.best_so_far())
        text = f"loss {best.loss:.3g}: {best}"
        return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 3] + "..."

    def _measured(self, candidate: Candidate) -> FormulaTree:
        problem = self.search.leaderboard.problem
        record, sample = self._record(candidate), problem.sample
        losses = row_losses(sample, reported_loss(problem), values_on(record, sample))
        record = with_shown_digits(record, sample, problem.noise)
        record = presented(record, problem.noise.likelihood)
        return FormulaTree(replace(record, loss=sample.mean(losses)))

    def _record(self, candidate: Candidate) -> Record:
        return record_of(candidate.model, self.names, self.search.leaderboard.problem.constraints)
