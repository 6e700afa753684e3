import itertools
import math

import numpy as np
import pytest

from skevo import ColorGridGA
from skevo.grid.balance import measure_imbalances
from skevo.grid.board import EMPTY, build_board, sorted_genes, to_grid
from skevo.grid.fitness import score_bound, score_population
from skevo.grid.search import Evolution, EvolutionSettings
from skevo.utils.budget import Budget

PLAIN = {"init": "random", "local_search": False}


def random_problem(rng, max_side):
    """Counts, a shape and pins, with holes and spare cells, that are known to fit together."""
    shape = tuple(rng.integers(1, max_side + 1, size=2).tolist())
    grid = rng.integers(EMPTY if rng.random() < 0.5 else 0, rng.integers(1, 8), size=shape)
    grid[0, 0] = 0
    pinned = np.argwhere(rng.random(shape) < rng.choice([0, 0.1, 0.5]))
    pins = {(row, column): int(grid[row, column]) for row, column in pinned}
    return np.bincount(grid[grid != EMPTY]), shape, pins


def random_settings(rng):
    crossover_rate, mutation_rate, elite_ratio = rng.choice([0, 1, *rng.random(3)], 3)
    return {
        "population_size": rng.integers(1, 12),
        "max_iter": 6,
        "max_time": None,
        "crossover_rate": crossover_rate,
        "mutation_rate": mutation_rate,
        "elite_ratio": elite_ratio,
        "target_fitness": 1.0,
        "selection": rng.choice(["elitist", "roulette", "tournament"]),
        "init": rng.choice(["auto", "random"]),
        "local_search": rng.random() < 0.5,
    }


@pytest.mark.parametrize("seed", range(80))
def test_every_individual_keeps_its_counts_and_pins_and_knows_its_score(seed, recount):
    rng = np.random.default_rng(seed)
    counts, shape, pins = random_problem(rng, max_side=11)
    neighbors, scatter = int(rng.choice([4, 8])), seed % 2 == 0
    board = build_board(
        counts, shape, pins, diagonals=neighbors == 8, scatter=scatter, move_spare=seed % 4 == 0
    )
    settings = EvolutionSettings(**random_settings(rng))
    evolution, budget = Evolution(board, settings, seed), Budget(None, None)
    evolution.populate(budget)
    best = -math.inf
    for step in [lambda: evolution.search_locally(budget), evolution.breed] * 3:
        step()
        assert len(evolution.population) == settings.population_size
        for genes, score in zip(evolution.population, evolution.scores, strict=True):
            codes = to_grid(board, genes)
            assert np.array_equal(np.bincount(codes[codes != EMPTY]), counts)
            assert all(codes[cell] == code for cell, code in pins.items())
            equal, _ = recount(np.where(codes == EMPTY, None, codes), neighbors)
            assert score == (-equal if scatter else equal)
        imbalances = measure_imbalances(board, evolution.quota, evolution.population)
        assert np.array_equal(evolution.imbalances, imbalances) and imbalances.min() >= 0
        assert evolution.scores.max() >= best or settings.elite_ratio == 0
        best = evolution.scores.max()


@pytest.mark.parametrize("seed", range(40))
def test_the_best_never_worsens_and_its_fitness_equals_a_recount(seed, recount):
    rng = np.random.default_rng(seed)
    counts, shape, _ = random_problem(rng, max_side=9)
    goal, neighbors = rng.choice(["group", "scatter"]), rng.choice([4, 8])
    ga = ColorGridGA(shape, goal=goal, neighbors=neighbors, random_state=seed)
    result = ga.set_params(**random_settings(rng)).arrange(counts)
    equal, total = recount(result.grid, neighbors)
    wanted = equal if goal == "group" else total - equal
    assert (result.equal_pairs, result.total_pairs) == (equal, total)
    assert result.fitness == result.history[-1] == (wanted / total if total else 1)
    assert np.all(np.diff(result.history) >= 0)
    assert len(result.history) == result.n_iter <= 6


@pytest.mark.parametrize("seed", range(60))
def test_the_search_finds_the_exhaustive_optimum_and_the_bound_is_never_below_it(seed):
    rng = np.random.default_rng(seed)
    counts, shape, pins = random_problem(rng, max_side=3)
    neighbors, goal = int(rng.choice([4, 8])), str(rng.choice(["group", "scatter"]))
    scatter = goal == "scatter"
    board = build_board(
        counts, shape, pins, diagonals=neighbors == 8, scatter=scatter, move_spare=scatter
    )
    everything = np.array([*set(itertools.permutations(sorted_genes(board)))], dtype=np.int32)
    optimum = score_population(board, everything).max()
    fixed = {cell: None if code == EMPTY else code for cell, code in pins.items()}
    ga = ColorGridGA(shape, goal=goal, neighbors=neighbors, random_state=seed)
    assert ga.arrange(counts, fixed).equal_pairs == abs(optimum)
    assert score_bound(board) >= optimum


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("init", ["auto", "random"])
def test_it_reaches_the_proved_optimum_of_an_8x8_grid(init, seed):
    result = ColorGridGA(init=init, random_state=seed).arrange([17, 18, 13, 16])
    assert (result.equal_pairs, result.total_pairs) == (167, 210)
    assert result.stop_reason == "stalled"


@pytest.mark.parametrize(("counts", "neighbors"), [([64] * 4, 8), ([128] * 2, 4), ([4] * 25, 8)])
def test_scattering_leaves_no_equal_neighbours(counts, neighbors):
    result = ColorGridGA(goal="scatter", neighbors=neighbors, random_state=0).arrange(counts)
    assert (result.equal_pairs, result.fitness, result.stop_reason) == (0, 1, "target")


def test_a_large_grid_is_good_after_one_generation():
    assert ColorGridGA(max_iter=1, random_state=0).arrange([8192] * 8).fitness > 0.98


def test_meeting_the_upper_bound_ends_the_search():
    result = ColorGridGA((4, 4), neighbors=4, random_state=0).arrange([4] * 4)
    assert (result.equal_pairs, result.n_iter, result.stop_reason) == (16, 1, "target")


@pytest.mark.parametrize("selection", ["elitist", "roulette", "tournament"])
def test_the_plain_algorithm_improves_and_runs_all_its_generations(selection):
    ga = ColorGridGA(**PLAIN, selection=selection, max_iter=300, random_state=0)
    result = ga.arrange([17, 18, 13, 16])
    assert (result.n_iter, result.stop_reason) == (300, "max_iter")
    assert result.history[0] < 0.4 < 0.5 < result.fitness


def test_the_target_fitness_stops_the_first_generation_to_reach_it():
    result = ColorGridGA(**PLAIN, target_fitness=0.5, random_state=0).arrange([16] * 4)
    assert result.stop_reason == "target"
    assert result.history[-2] < 0.5 <= result.fitness


def test_a_search_without_time_still_returns_a_valid_grid():
    result = ColorGridGA(max_time=1e-9, random_state=0).arrange([30, 40, 30])
    assert (result.n_iter, result.stop_reason) == (1, "max_time")
    assert np.bincount(result.grid.ravel()).tolist() == [30, 40, 30]


def test_given_time_a_stalled_search_starts_afresh_but_still_ends():
    once, again = (
        ColorGridGA(max_time=max_time, random_state=0).arrange([9, 8, 8])
        for max_time in (None, 1e6)
    )
    assert again.stop_reason == "stalled"
    assert again.n_iter > 10 * once.n_iter


@pytest.mark.parametrize("goal", ["group", "scatter"])
def test_the_seed_decides_the_result_at_any_number_of_threads(goal):
    def grid(**params):
        return ColorGridGA(goal=goal, max_iter=4, **params).arrange([60, 35, 20, 18, 11]).grid

    assert np.array_equal(grid(random_state=1), grid(random_state=1, n_jobs=2))
    assert not np.array_equal(grid(random_state=1), grid(random_state=2))


def test_many_equal_colours_are_tiled_exactly():
    result = ColorGridGA((40, 40), neighbors=4, random_state=0).arrange([16] * 100)
    assert (result.equal_pairs, result.stop_reason) == (2400, "target")
