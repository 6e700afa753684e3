"""The coordinator's candidates: the islands' finds, the guesses and the standard curves."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum, is_number
from skevo.fitting.noise import CONSTANT, without_outliers
from skevo.fitting.starts import best_start
from skevo.search import work
from skevo.search.initialization.standard_curves import COLUMNS, standard_curves
from skevo.search.islands.noise_selection import MOST_PILOTS, likeliest_noise, program_of
from skevo.search.islands.problem import Problem
from skevo.search.objective import FULL_STEPS
from skevo.search.scoring.hall_of_fame import MOST_RIVALS, HallOfFame
from skevo.search.scoring.scorer import RIVAL_NATS, Candidate, Written
from skevo.search.work import WorkCounter

CURVE_STARTS = 24  # for each inner weight; there are many curves, and they are well posed
CURVE_ROWS = 64  # enough to find a start


class Leaderboard:
    """Keeps all scores comparable, by scoring afresh whenever the noise model changes."""

    def __init__(
        self, problem: Problem, formulas: Sequence[Sum], guesses: Sequence[Written]
    ) -> None:
        self.whole, self.counter = problem, WorkCounter()
        self._incumbents, self._n_guesses = list(formulas), len(guesses)
        self._curves_tried: set[tuple[int, ...]] = set()
        self._pilot: Candidate | None = None
        self._score_afresh(problem, formulas, guesses, settles=True)

    @property
    def champion(self) -> Candidate:
        return self.hall_of_fame.champion

    def review(self, is_late: Callable[[], bool]) -> None:
        """Between rounds: try the curves that suit the champion's columns, and revise the noise."""
        columns = self._columns_for_curves()
        self._add_curves(columns, is_late)
        before = self.problem.noise.kind
        self.revise_noise()
        if self.problem.noise.kind != before:  # Other starts may now be the best.
            self._add_curves(columns, is_late)
            self.revise_noise()

    def revise_noise(self) -> None:
        problem = self.problem
        if self.whole.noise.likelihood.expects_outliers:
            if pilot := self.scorer.score(self.champion.model):
                sample, noise = without_outliers(
                    self.whole.sample, self.whole.noise, program_of(pilot)
                )
                problem = replace(problem, sample=sample, noise=noise)
        elif problem.chooses_noise and self.champion is not self._pilot:
            noise = likeliest_noise(problem, self._ranked(), self.counter)
            if {noise.kind, problem.noise.kind} != {CONSTANT}:
                problem = replace(problem, noise=noise)
        if problem is not self.problem:
            found = [each.formula for each in self._found() if not each.written]
            self._score_afresh(
                problem, found, [each.written for each in self._written if each.written]
            )
        self._pilot = self.champion

    def candidates(self) -> list[Candidate]:
        """All that may appear on the front or among the rivals."""
        champion = self.champion
        # What the user brought is scored as it came, so that a warm start loses nothing.
        incumbents = filter(None, map(self.scorer.score, self._incumbents))
        limit = champion.complexity if champion.is_exact else math.inf
        kept = [each for each in (*self._found(), *incumbents) if each.complexity < limit]
        kept = [each for each in (*kept, champion) if not each.written and each.score < math.inf]
        distinct = {(each.formula.shape, round(each.log_loss, 6)): each for each in kept}
        written = [
            each
            for each in self._written
            if each.score < champion.score + RIVAL_NATS
            or (each.written and each.written.is_guess)
            or any(each is member for member in self.hall_of_fame.front())
        ]
        return [*distinct.values(), *written]

    def starting_points(self) -> list[Sum]:
        """What the user brought, and the best of the standard curves."""
        written = [each.formula for each in self._written]
        return [*self._incumbents, *written[: self._n_guesses + MOST_PILOTS]]

    def _found(self) -> list[Candidate]:
        both = (*self.hall_of_fame.rivals(), *self.hall_of_fame.front())
        return list({id(each): each for each in both}.values())

    def _ranked(self) -> list[Candidate]:
        return sorted([*self._written, *self._found()], key=lambda each: each.score)

    def _score_afresh(
        self,
        problem: Problem,
        formulas: Iterable[Sum],
        written: Iterable[Written],
        settles: bool = False,
    ) -> None:
        self.problem, self._written = problem, list[Candidate]()
        self.scorer = scorer = problem.scorer(self.counter)
        middle = scorer.score(scorer.objective.constant())
        constant = middle and scorer.settle(middle)
        is_constant = constant and is_number(constant.formula)
        self.constant = constant if constant and is_constant else scorer.best_exact_constant()
        self.hall_of_fame = HallOfFame([self.constant])
        for each in written:
            self._add_written(each)
        if settles:  # A guess also competes in normal form, where its numbers may be snapped.
            formulas = [*formulas, *(each.formula for each in self._written)]
        self._add_formulas(formulas, settles)

    def _add_formulas(self, formulas: Iterable[Sum], settles: bool) -> None:
        for scored in filter(None, map(self.scorer.score, formulas)):
            if found := self.scorer.settle(scored) if settles else scored:
                self.hall_of_fame.admit(replace(found, linearization=None))

    def _columns_for_curves(self) -> tuple[int, ...]:
        """All the columns of a narrow table, and then those that the champion uses."""
        problem, n_inputs = self.problem, self.problem.constraints.space.n_inputs
        if problem.options.standard_curves and self.scorer.objective.skeleton is None:
            for columns in (range(n_inputs), sorted(set(inputs_of(self.champion.formula)))):
                if 0 < len(columns) <= len(COLUMNS) and tuple(columns) not in self._curves_tried:
                    self._curves_tried.add(tuple(columns))
                    return tuple(columns)
        return ()

    def _add_curves(self, columns: Sequence[int], is_late: Callable[[], bool]) -> None:
        if not columns:
            return
        problem, space = self.problem, self.problem.constraints.space
        rows = problem.noise.applied(problem.sample[:CURVE_ROWS])
        for curve in standard_curves(columns, space.n_inputs, problem.origins):
            n_weights = len(curve.weight_names or ())
            if is_late() or self.champion.is_exact:
                break
            if n_weights < self.scorer.objective.n_points and space.may_hold(curve.tree):
                likelihood = problem.noise.likelihood
                tree = best_start(
                    curve.tree, rows, likelihood, FULL_STEPS, curve.positive, CURVE_STARTS
                )
                self.counter.work += work.PER_CALL * CURVE_STARTS * n_weights / 2
                self._add_written(replace(curve, tree=tree))
        curves = [each for each in self._ranked() if each.written and not each.written.is_guess]
        distinct = {
            (each.written.name, each.formula.shape): each
            for each in reversed(curves)
            if each.written
        }
        best = sorted(distinct.values(), key=lambda each: each.score)[: 2 * MOST_RIVALS]
        self._written = [
            each for each in self._written if each.written and each.written.is_guess
        ] + best
        self._add_formulas([each.formula for each in best[:MOST_PILOTS]], settles=True)

    def _add_written(self, written: Written) -> None:
        found = self.scorer.score(written)
        if not found and written.is_guess:  # It is reported all the same, with no probability.
            found = Candidate(to_normal_form(written.tree), math.inf, math.inf, 1.0, False, written)
        if found and (found.score < math.inf or written.is_guess):
            found = replace(found, linearization=None)
            self._written.append(found)
            self.hall_of_fame.admit(found)
