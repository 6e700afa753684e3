"""ColorGridGA against the best known scores, its own parts and a plain DEAP genetic algorithm.

    python -m benchmarks.grid DATA_FOLDER [--suite NAME]

DATA_FOLDER holds grids.json. Each measurement is kept in benchmarks/results/grid/, so that a run
can resume; delete that folder after changing the code.
"""

import argparse
import json
import random
import resource
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from skevo import ColorGridGA

RESULTS = Path(__file__).parent / "results" / "grid"
COMPARISON_SECONDS = 10


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def remembered(name, measure):
    path = RESULTS / f"{name}.json"
    if not path.exists():
        RESULTS.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def count_equal_pairs(grid):
    """Counted apart from skevo, so that it also checks skevo's own figure."""
    sides = (grid[:, 1:] == grid[:, :-1]).sum() + (grid[1:] == grid[:-1]).sum()
    corners = (grid[1:, 1:] == grid[:-1, :-1]).sum() + (grid[1:, :-1] == grid[:-1, 1:]).sum()
    return int(sides + corners)


def run_skevo(problem, seed=0, **params):
    return (
        ColorGridGA(problem["shape"], random_state=seed, **params).arrange(problem["counts"]).grid
    )


def repaired_tail_swap(mother, father):
    cut = random.randrange(1, len(mother))
    tails = mother[cut:], father[cut:]
    for child, own, other in [(mother, *tails), (father, *reversed(tails))]:
        surplus = Counter(other) - Counter(own)
        missing = (Counter(own) - Counter(other)).elements()
        for index, color in enumerate(other, cut):
            child[index] = next(missing) if surplus[color] > 0 else color
            surplus[color] -= 1
    return mother, father


def run_deap(problem, seed=0):
    """The plain algorithm from DEAP's parts, with ColorGridGA's default rates and sizes."""
    from deap import algorithms, base, tools

    class Fitness(base.Fitness):
        weights = (1.0,)

    class Individual(list):
        def __init__(self, genes):
            super().__init__(genes)
            self.fitness = Fitness()

    def evaluated(population):
        for genes in population:
            genes.fitness.values = (count_equal_pairs(np.reshape(genes, problem["shape"])),)
        return population

    random.seed(seed)
    ga, deadline = ColorGridGA(), time.perf_counter() + COMPARISON_SECONDS
    toolbox = base.Toolbox()
    toolbox.register("clone", Individual)
    toolbox.register("mate", repaired_tail_swap)
    toolbox.register("mutate", tools.mutShuffleIndexes, indpb=ga.mutation_rate)
    cells = np.repeat(range(len(problem["counts"])), problem["counts"]).tolist()
    size, n_elite = ga.population_size, round(ga.elite_ratio * ga.population_size)
    population = evaluated([Individual(random.sample(cells, len(cells))) for _ in range(size)])
    while time.perf_counter() < deadline:
        parents = tools.selTournament(population, size - n_elite, tournsize=3)
        children = algorithms.varAnd(parents, toolbox, cxpb=ga.crossover_rate, mutpb=1)
        population = tools.selBest(population, n_elite) + evaluated(children)
    return np.reshape(tools.selBest(population, 1)[0], problem["shape"])


for_comparison = partial(run_skevo, max_time=COMPARISON_SECONDS, max_iter=None)
BUDGETS = {
    "No limit": run_skevo,
    **{f"{seconds} s": partial(run_skevo, max_time=seconds) for seconds in (2, 10, 60)},
}
METHODS = {
    "Local search alone": partial(for_comparison, init="random", population_size=1, elite_ratio=1),
    "No local search": partial(for_comparison, local_search=False),
    "Plain": partial(for_comparison, init="random", local_search=False),
    "DEAP": run_deap,
}


def measure(method, problem):
    grid, seconds = timed(partial(method, problem))
    if np.bincount(grid.ravel()).tolist() != problem["counts"]:
        raise RuntimeError("The method changed the counts.")
    return {"pairs": count_equal_pairs(grid), "seconds": seconds, "grid": grid.tolist()}


def print_table(problems, methods):
    """Equal pairs, and the seconds taken. A star marks a proved optimum."""
    print("| Grid | Colours | Best known |", " | ".join(methods), "|")
    print("|---" * (3 + len(methods)) + "|")
    for index, problem in enumerate(problems):
        best = f"{problem['best_equal_pairs']}{'*' * problem['proved_optimal']}"
        row = ["{}x{}".format(*problem["shape"]), str(len(problem["counts"])), best]
        for name, method in methods.items():
            run = remembered(f"{index} {name}", partial(measure, method, problem))
            row.append(f"{run['pairs']} ({run['seconds']:.2f} s)")
        print("|", " | ".join(row), "|", flush=True)


def print_seeds(problems):
    """How often, and how soon, the defaults reach each proved optimum."""
    print("| Grid | Colours | Seeds at the optimum | Slowest |\n|---|---|---|---|")
    for index, problem in enumerate(problems):
        if not problem["proved_optimal"]:
            continue
        runs = [
            remembered(
                f"{index} seed {seed}", partial(measure, partial(run_skevo, seed=seed), problem)
            )
            for seed in range(100)
        ]
        hits = sum(run["pairs"] == problem["best_equal_pairs"] for run in runs)
        slowest = max(run["seconds"] for run in runs)
        size = "{}x{}".format(*problem["shape"])
        print(f"| {size} | {len(problem['counts'])} | {hits} of {len(runs)} | {slowest:.2f} s |")


def print_sizes(problems):
    """Calls far from the sizes in grids.json. Memory is the process's peak so far."""

    def arrange(counts, **params):
        return ColorGridGA(random_state=0, **params).arrange(counts).fitness

    def score_rows(side):
        rows = np.random.default_rng(0).integers(4, size=(1000, side * side))
        return ColorGridGA(random_state=0).fit(rows[:1]).score(rows)

    calls = {
        "1,000 random rows of 4x4, 4 colours": partial(score_rows, 4),
        "1,000 random rows of 8x8, 4 colours": partial(score_rows, 8),
        "256x256, 8 colours, one generation": partial(arrange, [8192] * 8, max_iter=1),
        "256x256, 8 colours, max_time=30": partial(arrange, [8192] * 8, max_time=30),
        "512x512, 8 colours, max_time=5": partial(arrange, [32768] * 8, max_time=5),
    }

    def profile(call):
        fitness, seconds = timed(call)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        return f"{fitness:.4f} | {seconds:.3f} s | {megabytes:.0f} MB"

    print("| Call | Fitness | Time | Peak memory |\n|---|---|---|---|")
    for name, call in calls.items():
        print(f"| {name} | {remembered(name, partial(profile, call))} |", flush=True)


PLATES = {
    "8x12, 6 controls and 9 labels of 10": ((8, 12), [6] + [10] * 9),
    "8x12, 5 labels of 19 or 20": ((8, 12), [20] + [19] * 4),
    "5x6, 2 labels of 6": ((5, 6), [6, 6]),
    "16x24, 2 labels of 16 and 70 of 5": ((16, 24), [16, 16] + [5] * 70),
    "32x48, 16 labels of 96": ((32, 48), [96] * 16),
    "16x16, 4 labels of 64": ((16, 16), [64] * 4),
    "8x12, 3 labels of 32": ((8, 12), [32] * 3),
}


def print_plates(problems):
    """Scattering from both starts, over ten seeds each."""

    def is_balanced(grid):
        labels = set(grid.flat) - {None}
        return all(np.ptp((grid == label).sum(axis)) <= 1 for label in labels for axis in (0, 1))

    def profile(shape, counts):
        gas = [
            ColorGridGA(shape, goal="scatter", init=init, random_state=seed)
            for init in ("auto", "random")
            for seed in range(10)
        ]
        results, seconds = timed(lambda: [ga.arrange(counts) for ga in gas])
        pairs = np.mean([result.equal_pairs for result in results])
        balanced = sum(is_balanced(result.grid) for result in results)
        return f"{pairs:g} | {balanced} of {len(gas)} | {seconds / len(gas):.3f} s"

    ColorGridGA(goal="scatter").arrange([2, 2])  # Scattering has kernels of its own to compile.
    print("| Plate | Equal pairs | Balanced | Time |\n|---|---|---|---|")
    for name, plate in PLATES.items():
        print(f"| {name} | {remembered(name, partial(profile, *plate))} |", flush=True)


SUITES = {
    "plates": print_plates,
    "sizes": print_sizes,
    "seeds": print_seeds,
    "budgets": partial(print_table, methods=BUDGETS),
    "methods": partial(print_table, methods=METHODS),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds grids.json")
    parser.add_argument("--suite", choices=SUITES, action="append", help="by default, all")
    arguments = parser.parse_args()
    problems = json.loads((arguments.data / "grids.json").read_text())
    ColorGridGA().arrange([2, 2])  # Compile before any clock starts.
    for suite in arguments.suite or SUITES:
        SUITES[suite](problems)
        print()


if __name__ == "__main__":
    main()
