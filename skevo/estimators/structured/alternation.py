"""Fill the holes in turn, each by a short plain search, and score what it finds as whole models.

A plain search knows neither levels nor gaps nor a second hole. So it only proposes: it runs on rows
from which the best model's deviations have been taken, with that model in the other holes. A better
model then gives the next search cleaner rows.
"""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count
from operator import attrgetter

from skevo.estimators.structured.ranking import Ranking
from skevo.estimators.structured.redundancy import without_repeats
from skevo.estimators.structured.scoring import Model, Proposal, by_merit
from skevo.estimators.structured.turn import Turn
from skevo.expression.conversion import to_normal_form
from skevo.expression.normal_form import Sum
from skevo.expression.skeleton import holes_in
from skevo.expression.vertex import columns_of
from skevo.model.columns.gaps import whole_rows
from skevo.search.islands.driver import PROGRESS_NATS, IslandSearch, Observer
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.islands.stopping import DEFAULT_WORK, Effort
from skevo.search.scoring.scorer import Candidate
from skevo.search.work import WorkCounter
from skevo.utils.budget import Budget, StopReason

FIRST_WORK = DEFAULT_WORK / 8  # for all holes together; each later cycle has twice as much
LEAST_CYCLES = 2  # that a limit on generations or seconds is shared among
SCORING_SHARE = 0.25  # of a turn's seconds
MOST_PROPOSED = 10  # of a search's standard curves, and of its rivals
ENOUGH_WHOLE_ROWS = 64  # to search on by themselves, even if most rows have a gap
FINAL_REASONS = (StopReason.CALLBACK, StopReason.WORKERS_LOST)


class AlternatingSearch:
    """Has the interface of an `IslandSearch`, with a `Ranking` for its leaderboard."""

    def __init__(self, ranking: Ranking, seed: int) -> None:
        self.leaderboard, self.seed, self.effort = ranking, seed, Effort()
        self.holes = [name for name, call in ranking.template.calls.items() if call.children]
        self.champions: list[tuple[int, Model]] = [(0, ranking.champion)]
        self.fronts: dict[str, list[Sum]] = {name: [] for name in self.holes}
        self.running: tuple[Turn, IslandSearch] | None = None
        self.n_gains = 0

    def run(
        self, budget: Budget, reserve: float, n_jobs: int | None, observer: Observer
    ) -> StopReason:
        deadline = time.time() + budget.seconds_left - reserve
        exhausted: set[Hashable] = set()
        is_limited = (budget.max_iter, budget.max_time) != (None, None)
        for cycle in count():
            n_searches = self.effort.n_islands
            for hole in self.holes:
                trusted = self._trusted_columns()
                if (task := (hole, trusted, self._context())) in exhausted:
                    continue
                if not holes_in(self.leaderboard.best_parts.joined(left_open=hole)[0]):
                    continue  # It stands in an argument that the outer hole does without.
                work = min(FIRST_WORK * 2 ** min(cycle, 10) / len(self.holes), DEFAULT_WORK)
                if not is_limited:
                    work = min(work, self._work_left)
                share = 1 / len(self.holes) / max(LEAST_CYCLES - cycle, 1)
                turn = Turn(self.leaderboard, hole, trusted)
                reason = self._take(turn, work, share, budget, deadline, n_jobs, observer)
                if reason in FINAL_REASONS:
                    return reason
                if reason == StopReason.TARGET or (reason == StopReason.STALLED and not is_limited):
                    exhausted.add(task)
                if spent := self._spent(budget, deadline, is_limited):
                    return StopReason.TARGET if self.leaderboard.champion.is_exact else spent
            if self.effort.n_islands == n_searches:
                break
        return StopReason.TARGET if self.leaderboard.champion.is_exact else StopReason.STALLED

    def rescue(self) -> None:
        if self.running:
            turn, search = self.running
            search.rescue()
            self.leaderboard.admit(self._proposals(turn, search.leaderboard.champion), lambda: True)

    def best_so_far(self) -> Model:
        best = self.leaderboard.champion
        if self.running:
            turn, search = self.running
            scorer = replace(self.leaderboard.scorer, counter=WorkCounter())  # Watching is no work.
            proposals = self._proposals(turn, search.best_so_far())
            best = min([best, *filter(None, map(scorer.best, proposals))], key=by_merit)
        return best

    @property
    def _work_left(self) -> float:
        spent = self.effort.work + self.leaderboard.scorer.counter.work
        return (self.effort.most_work or DEFAULT_WORK) - spent

    def _spent(self, budget: Budget, deadline: float, is_limited: bool) -> StopReason | None:
        if time.time() > deadline:
            return StopReason.MAX_TIME
        if self.effort.n_generations >= (budget.max_iter or math.inf):
            return StopReason.MAX_ITER
        return StopReason.WORK if not is_limited and self._work_left <= 0 else None

    def _context(self) -> int:
        """Changes whenever the best model has changed what a search would see."""
        is_seen = self.leaderboard.champion.varying or not self.leaderboard.template.is_bare
        return self.n_gains + 1 if is_seen else 0

    def _trusted_columns(self) -> frozenset[int]:
        """Those whose gaps rule out a row: at first all, if enough rows remain; then those used."""
        ranking = self.leaderboard
        gapped = frozenset(i for i, each in ranking.scorer.medians.items() if each.n_rows)
        if self.effort.n_islands:
            return gapped & columns_of(ranking.champion.record.base)
        gapped &= columns_of(ranking.template.skeleton)
        n_whole = whole_rows(ranking.data.X, gapped).sum()
        return gapped if n_whole >= min(len(ranking.data) / 2, ENOUGH_WHOLE_ROWS) else frozenset()

    def _take(
        self,
        turn: Turn,
        work: float,
        share: float,
        budget: Budget,
        deadline: float,
        n_jobs: int | None,
        observer: Observer,
    ) -> StopReason:
        """Search for `work`, or for this `share` of the generations and seconds that are left."""
        done = self.effort.n_generations
        seconds = share * max(deadline - time.time(), 1e-3)
        own = Budget(
            budget.max_iter and math.ceil(share * (budget.max_iter - done)),
            budget.max_time and seconds * (1 - SCORING_SHARE),
        )
        ends = time.time() + seconds
        incumbents = self.fronts[turn.hole]
        with suppress(ArithmeticError):
            incumbents = [to_normal_form(turn.parts.holes[turn.hole].tree), *incumbents]
        leaderboard = Leaderboard(turn.problem, incumbents, [])
        search = IslandSearch(
            leaderboard, self.seed + self.effort.n_islands, turn.sampler.grown_problem
        )
        search.effort, self.running = Effort(work), (turn, search)
        reason = search.run(own, 0.0, n_jobs, lambda generation: observer(done + generation))
        self.effort.note_island(search.effort.work, search.effort.n_generations, False)
        self._gather(turn, search.leaderboard, lambda: time.time() > ends)
        self.running = None
        return reason

    def _gather(self, turn: Turn, leaderboard: Leaderboard, is_late: Callable[[], bool]) -> None:
        ranking, hall_of_fame = self.leaderboard, leaderboard.hall_of_fame
        front = hall_of_fame.front()
        self.fronts[turn.hole] = [each.formula for each in front]
        ranking.revise(leaderboard.problem.noise, turn.missed)
        before = ranking.champion.score
        curves, rivals = leaderboard.curves[:MOST_PROPOSED], hall_of_fame.rivals()[:MOST_PROPOSED]
        distinct: dict[Hashable, Candidate] = {}
        for each in sorted(
            [leaderboard.champion, *curves, *rivals, *front], key=attrgetter("score")
        ):
            distinct.setdefault((each.formula.shape, each.written and each.written.name), each)
        ranking.admit(
            chain.from_iterable(map(partial(self._proposals, turn), distinct.values())), is_late
        )
        self.n_gains += before - ranking.champion.score > PROGRESS_NATS
        ranking.follow_champion()
        now = max(self.effort.n_generations, 1)
        self.champions = [
            *(each for each in self.champions if each[0] < now),
            (now, ranking.champion),
        ]

    def _proposals(self, turn: Turn, found: Candidate) -> Iterator[Proposal]:
        ranking, hole = self.leaderboard, turn.hole
        formulas = [] if found.written else [found.formula]
        if formulas or ranking.structure.required:
            formulas += ranking.structure.variants(hole, found.formula)
        if not ranking.template.is_bare:
            rows = ranking.complete.sample
            formulas = [
                plain
                for each in formulas
                for plain in without_repeats(each, turn.parts, hole, rows)
            ]
        fillings = filter(
            None, [found.written, *(ranking.filling(hole, each) for each in formulas)]
        )
        return (ranking.proposal(turn.parts.with_hole(hole, each)) for each in fillings)
