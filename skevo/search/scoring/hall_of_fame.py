"""The best candidates that any island has found."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace

from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum
from skevo.search.scoring.pareto import pareto_front
from skevo.search.scoring.scorer import RIVAL_NATS, SHARP, Candidate

ROUGH_MARGIN = 1.03  # A full fit seldom gains more than this on a rough one.
MOST_RIVALS = 16  # enough to leave ten once equal formulas have merged


class HallOfFame:
    """The most probable candidates, led by the champion, and the most accurate of each size."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        first, *others = (replace(each, linearization=None) for each in candidates)
        self.champion = first
        self.most_accurate: dict[int, Candidate] = {}
        self._most_probable: dict[Hashable, Candidate] = {}
        for candidate in (first, *others):
            self.admit(candidate)

    def copy(self) -> "HallOfFame":
        """Without the rivals, which an island has no use for."""
        return HallOfFame([self.champion, *self.most_accurate.values()])

    def admit(self, candidate: Candidate) -> None:
        self.admit_as_rival(candidate)
        holder = self.most_accurate.get(candidate.complexity)
        if candidate.score < math.inf and (
            holder is None
            or (candidate.log_loss, candidate.score) < (holder.log_loss, holder.score)
        ):
            self.most_accurate[candidate.complexity] = candidate

    def admit_as_rival(self, candidate: Candidate) -> None:
        if candidate.score < self.champion.score:
            self.champion = candidate
        if candidate.score < self.champion.score + RIVAL_NATS and not candidate.written:
            # The same columns, as many weights and the same loss: one formula in two spellings.
            columns = frozenset(inputs_of(candidate.formula))
            key = columns, candidate.n_weights, round(candidate.log_loss, 4)
            if key not in self._most_probable or candidate.score < self._most_probable[key].score:
                self._most_probable[key] = candidate
            if len(self._most_probable) > MOST_RIVALS**2:  # A long search would keep ever more.
                kept = self.rivals()
                self._most_probable = {
                    key: each for key, each in self._most_probable.items() if each in kept
                }

    def might_admit(self, formula: Sum, rough_misfit: float) -> bool:
        """Whether a formula could join the front after a full fit, which may snap some weights."""
        shortest = formula.complexity - len(formula.weights) // 2
        shorter = [each for size, each in self.most_accurate.items() if size <= shortest]
        best = min(shorter, key=lambda each: each.log_loss, default=self.champion)
        if best.formula.shape == formula.shape:
            return rough_misfit * ROUGH_MARGIN < best.misfit
        return not shorter or rough_misfit < ROUGH_MARGIN * best.misfit + SHARP

    def front(self) -> list[Candidate]:
        candidates = self.most_accurate.values()
        return pareto_front(candidates, lambda each: each.complexity, lambda each: each.log_loss)

    def rivals(self) -> list[Candidate]:
        """The most probable formulas that the search found, best first."""
        ranked = sorted(self._most_probable.values(), key=lambda each: each.score)
        shapes = {each.formula.shape: each for each in reversed(ranked)}
        return [each for each in ranked if shapes[each.formula.shape] is each][:MOST_RIVALS]
