"""The one loop: seed a population, then improve, record and breed it until a reason to stop."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from skevo.grid.balance import balance, find_quota, least_imbalance, measure_imbalances
from skevo.grid.board import CODE, Board, build_board, sorted_genes, to_grid
from skevo.grid.breeding import SELECTIONS, count_elite, vary
from skevo.grid.construction import construct, cut_board
from skevo.grid.fitness import count_pairs, score_bound, score_population, to_fitness
from skevo.grid.local_search import improve
from skevo.grid.randomness import new_seed
from skevo.utils.budget import Budget, StopReason
from skevo.utils.checks import check_choice, check_real
from skevo.utils.compiling import announce_compilation
from skevo.utils.progress import Report

# Local search costs far more than breeding, so it goes to this many leaders and one outsider.
N_LEADERS = 3
# A population stalls after so many generations without progress. Wide grids take longer to settle,
# and many colours can be placed in more ways.
PATIENCE_PER_WIDTH_AND_COLOR = 0.25
PATIENCE_LIMITS = (8, 40)
# A gain of a smaller share of all pairs is no progress: a huge grid can creep on for minutes.
MIN_PROGRESS = 5e-5
# Nor is removing a smaller share of the imbalance, where few colours keep most of it in place.
MIN_EVENING = 0.05
# With `max_time`, a stalled population is replaced, until this many in a row have found nothing.
FRUITLESS_RESTARTS = 12
# A gibibyte of genes; breeding holds them about three times over.
MAX_GENES = 2**28

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class EvolutionSettings:
    """The parameters of `ColorGridGA` that steer one search, checked."""

    population_size: int
    max_iter: int | None
    max_time: float | None
    crossover_rate: float
    mutation_rate: float
    elite_ratio: float
    target_fitness: float
    selection: str
    init: str
    local_search: bool

    def __post_init__(self) -> None:
        check_scalar(self.population_size, "population_size", Integral, min_val=1)
        for name in ("crossover_rate", "mutation_rate", "elite_ratio", "target_fitness"):
            check_real(getattr(self, name), name, min_val=0, max_val=1)
        check_choice(self.selection, "selection", SELECTIONS)
        check_choice(self.init, "init", ("auto", "random"))
        check_choice(self.local_search, "local_search", (True, False))
        if self.is_plain and self.max_iter is None and self.max_time is None:
            raise ValueError("The plain algorithm may never end: set max_iter or max_time.")

    @property
    def is_plain(self) -> bool:
        return self.init == "random" and not self.local_search


class Outcome(NamedTuple):
    codes: np.ndarray
    equal_pairs: int
    n_pairs: int
    history: np.ndarray
    stop_reason: str


class Merit(NamedTuple):
    """How good an individual is: the greater the better, and the score comes first."""

    score: float
    evenness: float  # Minus the imbalance; always 0 when grouping.


WORST = Merit(-math.inf, -math.inf)


class Evolution:
    """A population on a board. `map_jobs` may spread the local search over threads."""

    def __init__(
        self, board: Board, settings: EvolutionSettings, seed: int, map_jobs: Map = map
    ) -> None:
        if int(settings.population_size) * len(board.free) > MAX_GENES:
            raise ValueError(
                f"population_size={settings.population_size} is too large for this grid: "
                f"a population may hold at most {MAX_GENES:,} cells."
            )
        self.board = board
        self.settings = settings
        self.map_jobs = map_jobs
        self.rng = np.random.default_rng(seed)
        self.n_pairs = count_pairs(board)
        self.quota, best_score = find_quota(board), score_bound(board)
        self.bound = Merit(best_score, 0 if best_score else -least_imbalance(board, self.quota))

    def merit(self, index: int) -> Merit:
        return Merit(int(self.scores[index]), -int(self.imbalances[index]))

    def ranking(self) -> np.ndarray:
        """Indexes from the best down."""
        return np.lexsort((self.imbalances, -self.scores))

    def populate(self, budget: Budget) -> None:
        """Start afresh; with fewer individuals only if the time runs out first."""
        genes = sorted_genes(self.board)
        individuals = []
        for _ in range(self.settings.population_size):
            if self.settings.init == "auto" and len(genes):
                individuals.append(construct(self.board, self.rng))
            else:
                individuals.append(self.rng.permutation(genes))
            if budget.seconds_left <= 0:
                break
        self._adopt(np.array(individuals, dtype=CODE))

    def breed(self) -> None:
        """Replace all but the elite by children."""
        settings, size = self.settings, len(self.population)
        n_elite = count_elite(size, settings.elite_ratio)
        n_children = size - n_elite
        fitness = to_fitness(self.board, self.scores, self.n_pairs)
        select = SELECTIONS[settings.selection]
        children = self.population[select(fitness, n_children + n_children % 2, n_elite, self.rng)]
        rates = float(settings.crossover_rate), float(settings.mutation_rate)
        vary(children, len(self.board.counts), *rates, new_seed(self.rng))
        elite = self.population[self.ranking()[:n_elite]]
        self._adopt(np.concatenate([elite, children[:n_children]]))

    def search_locally(self, budget: Budget) -> None:
        """Improve the leaders, and one other individual that may become one."""
        leaders, others = np.split(self.ranking(), [N_LEADERS])
        chosen = [*leaders, *self.rng.permutation(others)[:1]]

        def improve_one(job: tuple[int, int]) -> None:
            index, seed = job
            if budget.seconds_left > 0 and self.merit(index) < self.bound:
                self._improve(index, seed)

        list(self.map_jobs(improve_one, [(index, new_seed(self.rng)) for index in chosen]))

    def _improve(self, index: int, seed: int) -> None:
        genes, score, imbalance = self.population[index], self.scores[index], 0
        if score < self.bound.score:
            genes, gain = improve(self.board, genes, seed)
            score += gain
        if self.quota is not None:
            genes, gain, imbalance = balance(self.board, self.quota, genes, seed)
            score += gain
        if Merit(score, -imbalance) >= self.merit(index):
            self.population[index] = genes
            self.scores[index], self.imbalances[index] = score, imbalance

    def _adopt(self, population: np.ndarray) -> None:
        self.population = population
        self.scores = score_population(self.board, population)
        self.imbalances = measure_imbalances(self.board, self.quota, population)


class Plateau:
    """Counts the merits in a row that have made no progress."""

    def __init__(self, n_pairs: int) -> None:
        self.margin = MIN_PROGRESS * n_pairs
        self.level = WORST
        self.length = 0

    def extend(self, merit: Merit) -> int:
        gained, evened = (new - old for new, old in zip(merit, self.level, strict=True))
        is_evener = evened > max(self.margin, MIN_EVENING * -merit.evenness)
        if merit > self.level and (gained > self.margin or is_evener):
            self.level, self.length = merit, 0
        else:
            self.length += 1
        return self.length


def search(evolution: Evolution, report: Report = lambda done, describe_best: None) -> Outcome:
    """Run `evolution` to its end, and return the best grid of any generation."""
    board, settings = evolution.board, evolution.settings
    budget = Budget(settings.max_iter, settings.max_time)
    # Fitness does not see balance, so a perfect one is no reason to stop balancing.
    balancing = settings.local_search and settings.target_fitness == 1
    merit, history = WORST, []
    for stalled in _generations(evolution, budget):
        leader = evolution.ranking()[0]
        if evolution.merit(leader) > merit:
            merit, best = evolution.merit(leader), evolution.population[leader].copy()
            n_pairs = count_pairs(board, best)
        history.append(float(to_fitness(board, int(merit.score), n_pairs)))
        report(len(history), lambda: f"fitness {history[-1]:.4f}")
        unbeatable = merit >= evolution.bound and not settings.is_plain
        on_target = history[-1] >= settings.target_fitness
        if unbeatable or (on_target and (stalled or not balancing)):
            reason: StopReason | None = StopReason.TARGET
        else:
            reason = StopReason.STALLED if stalled else budget.exhausted(len(history))
        if reason:
            break
    # Where spare cells move, a better grid may have fewer pairs in all, and so a lower fitness.
    rising = np.minimum.accumulate(history[::-1])[::-1].copy()
    return Outcome(to_grid(board, best), abs(int(merit.score)), n_pairs, rising, str(reason))


def _generations(evolution: Evolution, budget: Budget) -> Iterator[bool]:
    """Advance a generation at a time, without end. Yield whether the search has stalled."""
    settings = evolution.settings
    restarts_allowed = 0 if settings.max_time is None else FRUITLESS_RESTARTS
    restarts = Plateau(evolution.n_pairs)
    while True:
        evolution.populate(budget)
        generations = Plateau(evolution.n_pairs)
        while True:
            if settings.local_search:
                evolution.search_locally(budget)
            merit = evolution.merit(evolution.ranking()[0])
            if generations.extend(merit) >= _patience(evolution, merit):
                break
            yield False
            evolution.breed()
        yield restarts.extend(merit) >= restarts_allowed


def _patience(evolution: Evolution, merit: Merit) -> float:
    if evolution.settings.is_plain:
        return math.inf
    if merit.score >= evolution.bound.score:  # Only balance is left, which comes soon or never.
        return PATIENCE_LIMITS[0]
    board = evolution.board
    width, n_colors = math.sqrt(len(board.free)), len(board.counts)
    return float(np.clip(PATIENCE_PER_WIDTH_AND_COLOR * width * n_colors, *PATIENCE_LIMITS))


@cache
def warm_up(scatter: bool) -> None:
    """Compile or load a goal's kernels, so that no search pays for it out of `max_time`."""
    board = build_board(np.array([2, 2]), None, {}, diagonals=True, scatter=scatter)
    with announce_compilation():
        genes = sorted_genes(board) if scatter else cut_board(board, 0)
        score_population(board, genes[np.newaxis])
        vary(genes[np.newaxis], 2, 0.0, 0.0, 0)
        improve(board, genes, 0)
        quota = find_quota(board)
        measure_imbalances(board, quota, genes[np.newaxis])
        if quota is not None:
            balance(board, quota, genes, 0)
