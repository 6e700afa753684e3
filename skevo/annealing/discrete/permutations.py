"""Neighbours of an ordering: reversals, insertions and swaps.

Most neighbours of a good ordering are far worse, and evaluating them is what makes annealing slow.
So two surrogates learn, from the changes seen, what it costs for two items to be adjacent, as in
a tour, and for an item to hold a place, as in an assignment. A neighbour is evaluated only if the
one that has been predicting such moves better gives it a chance of being accepted.
"""

import math
from collections.abc import Iterator

import numpy as np

from skevo.annealing.discrete import moves
from skevo.annealing.discrete.chain import Chain
from skevo.annealing.discrete.neighbors import Trial
from skevo.annealing.discrete.surrogate import OPTIMISM, Surrogate

# The most neighbours drawn for one evaluation. It bounds the overhead.
MOST_DRAWS = 32
# Moves are drawn this many at a time, and then the arms' shares are brought up to date.
BLOCK = 1024
# The part of an arm's record that outlasts a block.
RETENTION = 0.98
# Every arm counts as paying this share of the mean, so that it can come back.
LEAST_PAY = 0.03


class Permutations:
    """Draws moves from *arms*, each a kind of move and a range of lengths, as often as they pay.

    An arm's pay is how far its accepted moves change the energy, for each evaluation.
    """

    # Draws are cheap, so the chain can afford to start warmer.
    first_acceptance = 0.08

    def __init__(self, chain: Chain, rng: np.random.Generator) -> None:
        self._chain, self._rng, self._items = chain, rng, chain.state
        n = len(chain.state)
        self.size = n * n
        # Lengths double from arm to arm. On two adjacent items, every kind is a reversal.
        starts = [1 << power for power in range(1, (n - 1).bit_length())]
        arms = [(moves.REVERSAL, 1), *((kind, start) for start in starts for kind in moves.KINDS)]
        self._kinds, self._shortest = np.transpose(arms)
        self._ranges = np.minimum(2 * self._shortest, n) - self._shortest
        self._stretches = self._ranges * (n - self._shortest - (self._ranges - 1) / 2)
        self._pay, self._cost = [0.0] * len(arms), [1.0] * len(arms)
        self._by_adjacency, self._by_place = Surrogate(len(arms)), Surrogate(len(arms))
        self._moves = self._draw_moves()
        self._pair_codes = moves.pair_codes(n)
        # Orderings of the items' numbers: the chain's, the last one tried and the best.
        self._state, self._order = chain.state, np.arange(n)
        self._tried, self._best_order = (self._state, self._order), self._order
        self._codes = self._pair_codes.tolist()

    def try_neighbor(self, allowances: Iterator[float]) -> Trial:
        chain, by_adjacency, by_place = self._chain, self._by_adjacency, self._by_place
        if chain.state is not self._state:
            self._follow(chain.state)
        codes, draws, hope, allowance = self._codes, 0, math.inf, 0.0
        while hope > allowance and draws < MOST_DRAWS:
            arm, kind, first, last, luck = next(self._moves)
            allowance, draws = next(allowances), draws + 1
            if by_adjacency.errors[arm] <= by_place.errors[arm]:
                hope = by_adjacency.hope(arm, moves.adjacencies(codes, kind, first, last), luck)
            else:
                hope = by_place.hope(arm, moves.placements(codes, kind, first, last), luck)

        order = moves.moved(self._order, kind, first, last)
        state = self._items[order]
        energy = chain.evaluate(state)
        self._tried = state, order
        if state is chain.tally.best_x:
            self._best_order = order
        self._cost[arm] += 1
        if math.isfinite(change := energy - chain.energy):
            by_adjacency.learn(arm, moves.adjacencies(codes, kind, first, last), change)
            by_place.learn(arm, moves.placements(codes, kind, first, last), change)
            self._pay[arm] += abs(change) if change <= allowance else 0
        return Trial(state, energy, allowance, draws)

    def _follow(self, state: np.ndarray) -> None:
        """The chain has moved: to the neighbour last tried, or back to its best."""
        self._order = self._tried[1] if state is self._tried[0] else self._best_order
        self._state, self._codes = state, self._pair_codes[self._order].tolist()

    def _draw_moves(self) -> Iterator[tuple[int, int, int, int, float]]:
        rng, n = self._rng, len(self._items)
        while True:
            rates = np.divide(self._pay, self._cost)
            shares = self._stretches * (rates + LEAST_PAY * rates.mean() if rates.any() else 1)
            arms = rng.choice(len(shares), BLOCK, p=shares / shares.sum())
            lengths = self._shortest[arms] + rng.integers(self._ranges[arms])
            firsts = rng.integers(n - lengths)
            lucks = OPTIMISM * abs(rng.standard_normal(BLOCK))
            columns = (arms, self._kinds[arms], firsts, firsts + lengths, lucks)
            yield from zip(*(column.tolist() for column in columns), strict=True)
            # A draw costs its part of an evaluation even if it is passed over.
            drawn = np.bincount(arms, minlength=len(shares)) / MOST_DRAWS
            self._cost = (RETENTION * (self._cost + drawn - 1) + 1).tolist()
            self._pay = [RETENTION * pay for pay in self._pay]
