"""Search for the formulas of a classifier in turns, each against the others' scores."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.estimators.base import SECONDS_AFTER_INTERRUPT, BaseSymbolicEstimator
from skevo.estimators.softmax import Softmax
from skevo.fitting.dataset import Dataset
from skevo.fitting.families import Bernoulli
from skevo.fitting.noise import Noise
from skevo.fitting.reweighting import row_losses
from skevo.kernels.instructions import Floats
from skevo.model.columns.figures import with_shown_digits
from skevo.model.links import reworked
from skevo.model.record import Record
from skevo.model.tree import FormulaTree
from skevo.search.islands.driver import IslandSearch
from skevo.search.islands.stopping import DEFAULT_WORK
from skevo.utils.budget import Budget, StopReason
from skevo.utils.seeding import draw_seed

PER_CLASS = ("formula_", "pareto_front_", "rivals_", "history_")
N_CYCLES = 3  # The first formulas are found one by one, and need to be revised.
HALTS = (StopReason.INTERRUPTED, StopReason.CALLBACK, StopReason.WORKERS_LOST)


class TurnTakingEstimator(BaseSymbolicEstimator):
    """The fitting half of a classifier. Copies of it search for one class's formula each."""

    classes_: NDArray[Any]
    _most_work: float | None = None  # of one turn among several

    def _each(self, attribute: str) -> list[Any]:
        """One of `PER_CLASS`, as a list even for two classes."""
        value = getattr(self, attribute)
        return value if isinstance(value, list) else [value]

    def _fit_in_turns(
        self, X: ArrayLike, y: ArrayLike, problem: Softmax, budget: Budget, is_warm: bool
    ) -> None:
        turns = [self._turn(position, is_warm) for position in range(len(self.classes_))]
        n_cycles = min(N_CYCLES, self.max_iter or N_CYCLES)
        n_left, n_generations, halt = n_cycles * len(turns), np.zeros(len(turns), int), None
        scores = np.zeros((len(turns), len(problem.data)))
        if is_warm:
            scores = np.array([turn.formula_.evaluate(problem.data.X) for turn in turns])
        are_known = is_warm and bool(np.isfinite(scores).all())
        for cycle in range(n_cycles):
            before = [turn.formula_.to_strw() if are_known else "" for turn in turns]
            # A long formula may do work that the others do more simply, so it is revised first.
            for position in np.argsort([-len(each) for each in before], kind="stable").tolist():
                turn = turns[position]
                if cycle and (halt or budget.seconds_left <= 0):
                    break
                turn._share_budget(budget, cycle, n_cycles, 0 if halt else 1 / n_left)
                rows = (
                    problem.against_rest(position, scores) if are_known else problem.alone(position)
                )
                turn._take_turn(X, y, rows)
                scores[position] = turn.formula_.evaluate(problem.data.X)
                n_generations[position] += turn.n_iter_
                n_left -= 1
                halt = halt or (turn.stop_reason_ if turn.stop_reason_ in HALTS else None)
            is_settled = before == [turn.formula_.to_strw() for turn in turns]
            if are_known or n_cycles == 1:
                scores = _fit_jointly(turns, problem)
            if is_settled and turns[0]._most_work:
                break
            are_known = True
        self._adopt(turns, int(n_generations.max()))
        self.stop_reason_ = halt or self.stop_reason_

    def _share_budget(self, budget: Budget, cycle: int, n_cycles: int, time_share: float) -> None:
        """Limit the next turn. With no share of the time, it just gives its class a formula."""
        if budget.max_iter is not None:
            self.max_iter = (budget.max_iter + cycle) // n_cycles
        if not time_share:
            self.max_time = SECONDS_AFTER_INTERRUPT
        elif budget.max_time is not None:
            self.max_time = max(time_share * budget.seconds_left, SECONDS_AFTER_INTERRUPT)
        elif budget.max_iter is None:
            self._most_work = DEFAULT_WORK / n_cycles

    def _turn(self, position: int, is_warm: bool) -> Self:
        """A copy that searches for one formula, as the estimator for two classes that it is."""
        turn = copy(self)
        turn.random_state, turn.warm_start = draw_seed(self.random_state) + position, True
        turn.target_units = None if self.units is None else ""
        for attribute in PER_CLASS:
            turn.__dict__.pop(attribute, None)
            if is_warm:
                setattr(turn, attribute, self._each(attribute)[position])
        return turn

    def _take_turn(self, X: ArrayLike, y: ArrayLike, rows: Dataset) -> None:
        super()._fit_in_place(X, y, rows=rows)

    def _settle_on(self, formula: FormulaTree, rows: Dataset) -> None:
        """Take the chosen formula's new weights, and measure all against the others' new scores."""
        noise, _ = self._stated_noise(rows)

        def remeasured(record: Record) -> Record:
            if FormulaTree(record) == self.formula_:
                record = with_shown_digits(formula._record, rows, noise)
            loss = rows.mean(
                row_losses(rows, noise.likelihood, FormulaTree(record).evaluate(rows.X))
            )
            assert record.loss is not None and record.expected_loss is not None
            return replace(
                record, loss=loss, expected_loss=record.expected_loss - record.loss + loss
            )

        front, self.rivals_ = reworked(self.pareto_front_, self.rivals_, remeasured)
        self.pareto_front_, self.formula_ = front, front[front.chosen]

    def _adopt(self, turns: Sequence[Self], n_generations: int) -> None:
        for attribute in PER_CLASS:
            values = [getattr(turn, attribute) for turn in turns]
            setattr(self, attribute, values if len(values) > 1 else values[0])
        self.n_iter_, self.stop_reason_ = n_generations, turns[-1].stop_reason_
        self._n_warm_starts = turns[-1]._n_warm_starts

    def _search(self, search: IslandSearch, *others: Any, **named: Any) -> None:
        search.effort.most_work = self._most_work
        super()._search(search, *others, **named)

    def _training_data(self, X: ArrayLike, y: ArrayLike, reset: bool, **per_row: Any) -> Dataset:
        """A turn's rows, which have been validated for all classes together."""
        return per_row["rows"]

    def _stated_noise(self, data: Dataset) -> tuple[Noise, bool]:
        return Noise(Bernoulli(data.n_measurements), Bernoulli.name), False

    def _store_noise(self, data: Dataset, noise: Noise) -> None:
        """A probability says all about how labels scatter."""


def _fit_jointly(turns: Sequence[TurnTakingEstimator], problem: Softmax) -> Floats:
    """Returns the new scores."""
    formulas = problem.jointly_fitted([turn.formula_ for turn in turns])
    scores = np.array([formula.evaluate(problem.data.X) for formula in formulas])
    for position, (turn, formula) in enumerate(zip(turns, formulas, strict=True)):
        turn._settle_on(formula, problem.against_rest(position, scores))
    return scores
