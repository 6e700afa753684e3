"""The coordinator's candidates: the islands' finds, the guesses and the standard curves."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np

from skevo.expression.compiling import assemble
from skevo.expression.conversion import to_normal_form
from skevo.expression.editing import inputs_of
from skevo.expression.normal_form import Sum, is_number
from skevo.fitting.families import Positive, of_the_mean
from skevo.fitting.noise import CONSTANT, with_dispersion, without_outliers
from skevo.fitting.starts import best_start
from skevo.model.links import link_tree
from skevo.search import work
from skevo.search.initialization.standard_curves import COLUMNS, standard_curves
from skevo.search.islands.noise_selection import MOST_PILOTS, likeliest_noise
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
        self.whole, self.counter, self._incumbents = problem, WorkCounter(), list(formulas)
        self._curves_tried: set[tuple[int, ...]] = set()
        self._pilot: Candidate | None = None
        self._kept = np.zeros(len(problem.sample), bool)  # rows that cannot be set aside
        self._score_afresh(problem, guesses, ())
        # A guess also competes in normal form, where its numbers may be snapped.
        self._add_settled([*formulas, *(each.formula for each in self.guesses)])

    @property
    def champion(self) -> Candidate:
        return self.hall_of_fame.champion

    def review(self, is_late: Callable[[], bool]) -> None:
        """Between rounds: try the curves that suit the champion's columns, and revise the noise."""
        choices, before = self._columns_for_curves(), self.problem.noise.kind
        self._add_curves(choices, is_late)
        self._revise_noise(is_late)
        if self.problem.noise.kind != before:  # Other starts may now be the best.
            self._add_curves(choices, is_late)
            self._revise_noise(is_late)

    def takes_back_rows(self) -> bool:
        """A formula must be defined on outliers too: take back those where the champion is not."""
        is_trimmed = len(self.problem.sample) < len(self.whole.sample)
        if not (is_trimmed and (pilot := self.scorer.score(self.champion.model))):
            return False
        values = assemble(self.scorer.tree_of(pilot)).evaluate(self.whole.sample.columns)
        if not (undefined := np.isnan(values) & ~self._kept).any():
            return False
        self._kept = self._kept | undefined
        self._revise_noise(bool)
        return True

    def candidates(self) -> list[Candidate]:
        """All that may appear on the front or among the rivals, beside the guesses."""
        if self.constant.is_exact:  # A constant column may happen to equal y, and explains nothing.
            return []
        champion, front = self.champion, self.hall_of_fame.front()
        # What the user brought is scored as it came, so that a warm start loses nothing.
        incumbents = filter(None, map(self.scorer.score, self._incumbents))
        curves = [each for each in self.curves if each.score < champion.score + RIVAL_NATS]
        limit = champion.complexity if champion.is_exact else math.inf
        kept = [
            each
            for each in (*front, *self.hall_of_fame.rivals(), *curves, *incumbents)
            if each.score < math.inf and (each.complexity < limit or each.is_exact)
        ]
        distinct = {
            (each.formula.shape, each.written and each.written.name, round(each.log_loss, 6)): each
            for each in (*kept, champion)
            if not (each.written and each.written.is_guess)
        }
        return list(distinct.values())

    def starting_points(self) -> list[Sum]:
        """What the user brought."""
        return [*self._incumbents, *(each.formula for each in self.guesses)]

    def _revise_noise(self, is_late: Callable[[], bool]) -> None:
        problem, whole = self.problem, self.whole
        found = [each for each in self.hall_of_fame.front() if not each.written]
        found = list({id(each): each for each in (*self.hall_of_fame.rivals(), *found)}.values())
        if whole.noise.likelihood.expects_outliers:
            if pilot := self.scorer.score(self.champion.model):
                sample, noise = without_outliers(
                    whole.sample, whole.noise, self.scorer.tree_of(pilot), self._kept
                )
                problem = replace(problem, sample=sample, noise=noise)
        elif isinstance(problem.noise.likelihood, Positive):
            if pilot := self.scorer.score(self.champion.model):
                noise = with_dispersion(problem.sample, problem.noise, self.scorer.tree_of(pilot))
                problem = problem if noise is problem.noise else replace(problem, noise=noise)
        elif problem.chooses_noise and self.champion is not self._pilot and not is_late():
            ranked = sorted([*self.guesses, *self.curves, *found], key=attrgetter("score"))
            noise = likeliest_noise(problem, ranked, self.counter)
            if {noise.kind, problem.noise.kind} != {CONSTANT}:
                problem = replace(problem, noise=noise)
        if problem is not self.problem:
            revised = copy(self)  # Ctrl-C must find either all the old scores or all the new.
            revised._score_afresh(problem, _as_written(self.guesses), _as_written(self.curves))
            revised._admit(revised.scorer.score(each.formula) for each in found)
            vars(self).update(vars(revised))
        self._pilot = self.champion

    def _score_afresh(
        self, problem: Problem, guesses: Iterable[Written], curves: Iterable[Written]
    ) -> None:
        self.problem = problem
        self.scorer = scorer = problem.scorer(self.counter)
        middle = scorer.score(scorer.objective.constant())
        constant = middle and scorer.settle(middle)
        is_constant = constant and is_number(constant.formula)
        self.constant = constant if constant and is_constant else scorer.best_exact_constant()
        self.hall_of_fame = HallOfFame([self.constant])
        self.guesses = self._admit(scorer.score(each) or _undefined(each) for each in guesses)
        self.curves = _best_curves(self._admit(map(scorer.score, curves)))

    def _admit(self, candidates: Iterable[Candidate | None]) -> list[Candidate]:
        admitted = [replace(each, linearization=None) for each in candidates if each]
        for candidate in admitted:
            self.hall_of_fame.admit(candidate)
        return admitted

    def _add_settled(self, formulas: Iterable[Sum]) -> None:
        self._admit(map(self.scorer.settle, filter(None, map(self.scorer.score, formulas))))

    def _columns_for_curves(self) -> list[tuple[int, ...]]:
        """All the columns of a narrow table, and those that the champion uses; each set once."""
        n_inputs = self.problem.constraints.space.n_inputs
        is_whole = not self.scorer.objective.skeleton and self.problem.sample.offsets is None
        if not (self.problem.options.standard_curves and is_whole):
            return []
        wanted = {tuple(range(n_inputs)), tuple(sorted(set(inputs_of(self.champion.formula))))}
        new = sorted(each for each in wanted - self._curves_tried if 0 < len(each) <= len(COLUMNS))
        self._curves_tried.update(new)
        return new

    def _add_curves(self, choices: Iterable[Sequence[int]], is_late: Callable[[], bool]) -> None:
        problem, space = self.problem, self.problem.constraints.space
        rows, likelihood = (
            problem.noise.applied(problem.sample[:CURVE_ROWS]),
            problem.noise.likelihood,
        )
        objective, added = self.scorer.objective, []
        most_weights = min(objective.n_points, max(objective.n_measurements - 1, 2))
        curves = (standard_curves(each, space.n_inputs, problem.origins) for each in choices)
        for curve in chain.from_iterable(curves):
            if is_late():
                break
            n_weights, champion = len(curve.weight_names or ()), self.champion
            if n_weights <= (
                champion.n_weights if champion.is_exact else most_weights
            ) and space.may_hold(curve.tree):
                tree = best_start(
                    curve.tree,
                    rows,
                    of_the_mean(likelihood),
                    FULL_STEPS,
                    curve.positive,
                    CURVE_STARTS,
                )
                tree = link_tree(tree, likelihood)
                self.counter.work += work.PER_CALL * CURVE_STARTS * n_weights / 2
                added += self._admit([self.scorer.score(replace(curve, tree=tree))])
        if added:
            self.curves = _best_curves([*self.curves, *added])
            self._add_settled(each.formula for each in self.curves[:MOST_PILOTS])


def _as_written(candidates: Iterable[Candidate]) -> list[Written]:
    return [each.written for each in candidates if each.written]


def _undefined(guess: Written) -> Candidate:
    """A guess that fits nothing is reported all the same, with no probability."""
    return Candidate(to_normal_form(guess.tree), math.inf, math.inf, 1.0, False, guess)


def _best_curves(curves: Iterable[Candidate]) -> list[Candidate]:
    """Best first, and each once. Some more than can be rivals, since the noise may yet change."""
    best: dict[Hashable, Candidate] = {}
    for each in sorted(curves, key=attrgetter("score")):
        if each.written and each.score < math.inf:
            best.setdefault((each.written.name, each.formula.shape), each)
    return list(best.values())[: 2 * MOST_RIVALS]
