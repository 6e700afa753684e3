"""Choosing parents."""

import math
from random import Random

from skevo.search.scoring.pareto import Individual, front_of, gradient

LEAST_SLOPE = 1e-4  # so that complexity has a price on a flat front too
TOURNAMENT = 3  # the usual mild pressure
AIMED_TOURNAMENT = 40  # so large that the winner is nearly the best at its price
COMPLEXITY_PER_BROOD = 1.5  # A parent that has had its turns yields to untried ones.
SMALL_PARENT_SHARE = 0.35  # The rest go to the knees, which are often too large to mend.
BROODS_TO_TIRE = 4  # after which a small parent is half as likely to be drawn again
SMALL_COMPLEXITY = 10  # Anything smaller is favoured no further.


def tournament(parents: list[Individual], rng: Random) -> Individual:
    return min(rng.choices(parents, k=TOURNAMENT), key=lambda each: (each.rank, each.score))


class AimedSelection:
    """Favours the front's knees, where a little complexity bought much, as a true part does.

    `greed`, from 0 to 1, turns the choice from small parents to accurate ones.
    """

    def __init__(self, front: list[Individual], greed: float, rng: Random) -> None:
        self.slope = max(-gradient(front[len(front) // 4], front[-1]), LEAST_SLOPE)
        self.greed, self.rng = greed, rng

    def parent(self, parents: list[Individual]) -> Individual:
        if self.rng.random() < SMALL_PARENT_SHARE * (1 - self.greed):
            return self._small_parent(front_of(parents))
        # A unit of complexity costs the front's own slope, give or take a factor of e.
        price = self.slope * math.exp(self.rng.uniform(-1, 1) - self.greed)
        fatigue = price * COMPLEXITY_PER_BROOD
        return min(
            self.rng.choices(parents, k=AIMED_TOURNAMENT),
            key=lambda each: each.score + price * each.complexity + fatigue * each.n_broods,
        )

    def _small_parent(self, front: list[Individual]) -> Individual:
        """A short law is often one move from a shorter formula that fits only roughly."""
        useful = [each for each in front if each.score < front[0].score - 1] or front[-1:]
        burdens = [
            max(each.complexity, SMALL_COMPLEXITY) ** 2 * (1 + each.n_broods / BROODS_TO_TIRE)
            for each in useful
        ]
        return self.rng.choices(useful, [1 / burden for burden in burdens])[0]
