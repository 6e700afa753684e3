"""A running estimate of what a move will change, from the pairs that it makes and breaks.

The change is modelled as the cost of the pairs made, less that of the pairs broken, plus a bias
for the move's arm. The costs are learnt by a Kalman filter that keeps only variances.
"""

import math

from skevo.annealing.discrete.moves import Exchanges

# A neighbour is given the benefit of about this many deviations of doubt.
OPTIMISM = 1.5
# Variances are shares of an unseen pair's. A cost may drift as the rest of the ordering changes,
# so its variance has a floor; and a part of every change is beyond the model.
UNSEEN = (0.0, 1.0)
LEAST_VARIANCE = 0.03
UNEXPLAINED_VARIANCE = 0.1
# An arm's bias and error are averages over about this many moves.
MEMORY = 50
# An arm's first few moves are all evaluated.
FIRST_MOVES = 5


class Surrogate:
    """Each pair's cost and its variance, and each arm's bias and mean absolute error."""

    def __init__(self, arms: int) -> None:
        self._pairs: dict[int, tuple[float, float]] = {}
        self._biases, self.errors = [0.0] * arms, [0.0] * arms
        self._units = [0.0] * arms  # The error at a variance of 1.
        self._counts = [0] * arms

    def hope(self, arm: int, exchanges: Exchanges, luck: float) -> float:
        """The change if it turns out `luck` deviations better than predicted."""
        if self._counts[arm] < FIRST_MOVES:
            return -math.inf
        change, variance = self._predict(arm, exchanges)
        return change - luck * self._units[arm] * variance**0.5

    def learn(self, arm: int, exchanges: Exchanges, change: float) -> None:
        predicted, total = self._predict(arm, exchanges)
        error, pairs = change - predicted, self._pairs
        for made, broken in exchanges:
            for pair, surprise in ((made, error), (broken, -error)):
                cost, variance = pairs.get(pair, UNSEEN)
                gain = variance / total
                pairs[pair] = cost + gain * surprise, max(variance * (1 - gain), LEAST_VARIANCE)
        self._counts[arm] += 1
        rate = 1 / min(self._counts[arm], MEMORY)
        self._biases[arm] += rate * error
        self.errors[arm] += rate * (abs(error) - self.errors[arm])
        self._units[arm] += rate * (abs(error) / total**0.5 - self._units[arm])

    def _predict(self, arm: int, exchanges: Exchanges) -> tuple[float, float]:
        change, variance, look_up = self._biases[arm], UNEXPLAINED_VARIANCE, self._pairs.get
        for made, broken in exchanges:
            gained, gained_variance = look_up(made, UNSEEN)
            lost, lost_variance = look_up(broken, UNSEEN)
            change += gained - lost
            variance += gained_variance + lost_variance
        return change, variance
