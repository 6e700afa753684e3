"""One generation of the plain genetic algorithm: elite, selection, crossover and mutation."""

import math

import numpy as np

from skevo.grid.board import EMPTY, count_colors
from skevo.grid.randomness import below, new_stream, uniform
from skevo.utils.compiling import kernel

# The usual choice: it favours the fit without handing the next generation to one individual.
TOURNAMENT_SIZE = 3

# Marks a gene that awaits repair; `EMPTY` is itself a gene where spare cells move.
GAP = EMPTY - 1


def count_elite(population_size: int, elite_ratio: float) -> int:
    """The nearest whole number, but any share above 0 keeps at least the best."""
    return max(round(elite_ratio * population_size), math.ceil(elite_ratio))


def select_elitist(
    fitness: np.ndarray, n_parents: int, n_elite: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw evenly from the elite, or from the best two if it is smaller."""
    return rng.choice(ranking(fitness)[: max(n_elite, 2)], n_parents)


def select_roulette(
    fitness: np.ndarray, n_parents: int, n_elite: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw in proportion to fitness."""
    total = fitness.sum()
    return rng.choice(len(fitness), n_parents, p=fitness / total if total else None)


def select_tournament(
    fitness: np.ndarray, n_parents: int, n_elite: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw a few at random and take the fittest."""
    entrants = rng.integers(len(fitness), size=(n_parents, TOURNAMENT_SIZE))
    return entrants[np.arange(n_parents), fitness[entrants].argmax(axis=1)]


SELECTIONS = {
    "elitist": select_elitist,
    "roulette": select_roulette,
    "tournament": select_tournament,
}


def ranking(fitness: np.ndarray) -> np.ndarray:
    """Indexes from the fittest down."""
    return np.argsort(-fitness, kind="stable")


@kernel()
def vary(
    parents: np.ndarray, n_colors: int, crossover_rate: float, mutation_rate: float, seed: int
) -> None:
    """Turn each two consecutive parents into their children, in place."""
    stream = new_stream(seed)
    n_genes = parents.shape[1]
    for first in range(0, len(parents) - 1, 2):
        if n_genes > 1 and uniform(stream) < crossover_rate:
            cut = 1 + below(stream, n_genes - 1)
            mother, father = parents[first, cut:].copy(), parents[first + 1, cut:].copy()
            adopt_tail(mother, father, n_colors, parents[first, cut:])
            adopt_tail(father, mother, n_colors, parents[first + 1, cut:])
    for child in range(len(parents)):
        mutate(parents[child], mutation_rate, stream)


@kernel()
def adopt_tail(own: np.ndarray, other: np.ndarray, n_colors: int, tail: np.ndarray) -> None:
    """Fill `tail` with the `other` parent's, repaired to hold the colours of one's `own`."""
    owed = count_colors(own, n_colors + 1)  # `EMPTY` indexes the last.
    for index, color in enumerate(other):
        tail[index] = color if owed[color] > 0 else GAP
        owed[color] -= 1
    gap = 0
    for color in own:
        if owed[color] > 0:
            owed[color] -= 1
            while tail[gap] != GAP:
                gap += 1
            tail[gap] = color


@kernel()
def mutate(genes: np.ndarray, rate: float, stream: np.ndarray) -> None:
    """Swap each gene, with probability `rate`, with another."""
    for index in range(len(genes)):
        if uniform(stream) < rate:
            other = (index + 1 + below(stream, len(genes) - 1)) % len(genes)
            genes[index], genes[other] = genes[other], genes[index]
