"""When a search has done enough."""

from skevo.search.fit import doubt
from skevo.search.objective import Objective
from skevo.search.scoring.scorer import SHARP, Candidate
from skevo.utils.budget import Budget, StopReason

DEFAULT_WORK = 8e6  # about ten seconds

# Patience is work without progress. More rows can support a longer formula, which takes longer.
LEAST_PATIENCE, PATIENCE_PER_ROW = 0.1e6, 2e3
PATIENCE_FOR_A_LAW = 4.0  # times more, when the fit is so good that an exact form may be near
UNEXPLAINED = 2.0  # A chi-square this many times the rows says that a better formula exists.

# An exact formula within these limits is unlikely to be roundabout. Beyond them, a shorter one is
# worth some patience: this much for each symbol, and for a weight as for a plain formula.
PLAIN_COMPLEXITY, PLAIN_WEIGHTS, PATIENCE_PER_EXCESS = 22, 3, 40e3


class Effort:
    """What has been spent so far. Only the islands' work can be `idle`, or lead to progress."""

    def __init__(self, most_work: float | None = None, accuracy: float = 0.0) -> None:
        self.most_work = most_work  # for one of several searches, which then ends under any budget
        self.accuracy = accuracy  # A misfit that is as good as exact, for a target that is not.
        self.work = self.work_at_progress = self.idle = 0.0
        self.n_islands = self.n_generations = 0

    def note_island(self, work: float, n_generations: int, is_progress: bool) -> None:
        self.n_islands += 1
        self.n_generations += n_generations
        self.work += work
        self.idle += work
        if is_progress:
            self.work_at_progress, self.idle = self.work_at_progress + self.idle, 0.0

    def work_to_share(self, budget: Budget, width: float) -> float:
        """What is left for smaller searches; under a user's limit, `width` default fits' work."""
        if self._is_unlimited(budget):
            return DEFAULT_WORK * max(width, 1)
        return max((self.most_work or DEFAULT_WORK) - self.work, LEAST_PATIENCE)

    def _is_unlimited(self, budget: Budget) -> bool:
        return self.most_work is None and (budget.max_iter, budget.max_time) != (None, None)

    def stop_reason(
        self, champion: Candidate, objective: Objective, budget: Budget
    ) -> StopReason | None:
        """Why to stop, the clock aside; None to go on."""
        is_exact = champion.is_exact or champion.misfit < self.accuracy
        if is_exact and self.idle >= PATIENCE_PER_EXCESS * _excess(champion):
            return StopReason.TARGET
        if budget.max_iter is not None and self.n_generations >= budget.max_iter:
            return StopReason.MAX_ITER
        if self._is_unlimited(budget):
            return None
        if self.work >= (self.most_work or DEFAULT_WORK):
            return StopReason.WORK
        if objective.chi_square_per_row(champion.misfit) > UNEXPLAINED:
            return None
        patience = LEAST_PATIENCE + PATIENCE_PER_ROW * objective.n_rows
        for_a_law = patience * PATIENCE_FOR_A_LAW * (1 - doubt(champion.misfit))
        # The standard curves are a search for a law too, so their work comes off.
        patience += max(for_a_law - (self.work - self.work_at_progress - self.idle), 0)
        if champion.misfit < SHARP:  # Clean rows, and a long formula: it stands in for a law.
            patience += PATIENCE_PER_EXCESS * _excess(champion)
        is_stalled = self.idle > max(patience, 2 * self.work_at_progress)
        return StopReason.STALLED if is_stalled else None


def _excess(champion: Candidate) -> int:
    symbols = max(0, champion.formula.complexity - PLAIN_COMPLEXITY)
    weights = max(0, len(champion.formula.weights) - PLAIN_WEIGHTS)
    return symbols + PLAIN_COMPLEXITY * weights
