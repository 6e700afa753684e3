"""Let the noise models compete, by the evidence of the best formula under each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from skevo.expression.vertex import FormulaVertex
from skevo.fitting.dataset import Dataset
from skevo.fitting.likelihoods import Likelihood
from skevo.fitting.noise import (
    CONSTANT,
    HEAVY_TAILED,
    PRIORS,
    Noise,
    agrees_with_least_squares,
    are_outliers_isolated,
    unexplained_share,
)
from skevo.search.islands.problem import Problem
from skevo.search.scoring.scorer import Candidate, Scorer
from skevo.search.work import WorkCounter

MOST_PILOTS = 4  # formulas that each model is tried with
# Of y's variance, that least squares explains. A model that gives up more calls the signal noise.
MOST_FORGONE = 0.25


def likeliest_noise(problem: Problem, ranked: Sequence[Candidate], counter: WorkCounter) -> Noise:
    """`ranked` holds the best candidates under the present noise, best first."""
    plain = replace(problem, noise=Noise(Likelihood()))
    if ranked[0].is_exact:
        return plain.noise
    scorer, trials = plain.scorer(counter), [(math.inf, plain.noise)]
    pilots = [found for each in _pilots(ranked) if (found := scorer.score(each.model))]
    for found in pilots:
        trials.append((found.score - math.log(PRIORS[CONSTANT]), plain.noise))
        limit = min(pilots, key=lambda each: each.score).dispersion + MOST_FORGONE
        for estimate in (Noise.growing, Noise.heavy_tailed):
            trials += _trial(plain, estimate, found, scorer, limit)
    return min(trials, key=lambda trial: trial[0])[1]


def _pilots(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The best, then the best with fewer weights, and so on: the wrong noise buys extra weights."""
    pilots = list(ranked[:1])
    for candidate in ranked:
        if candidate.n_weights < pilots[-1].n_weights:
            pilots.append(candidate)
    return pilots[:MOST_PILOTS]


def _trial(
    problem: Problem,
    estimate: Callable[[Dataset, FormulaVertex], Noise],
    pilot: Candidate,
    scorer: Scorer,
    most_unexplained: float,
) -> Iterator[tuple[float, Noise]]:
    for _ in range(2):  # The noise and the pilot each improve the other.
        noise = estimate(problem.sample, scorer.tree_of(pilot))
        scorer = replace(problem, noise=noise).scorer(scorer.counter)
        if not (refitted := scorer.score(pilot.model)):
            return
        pilot = refitted
    sample, tree = problem.sample, scorer.tree_of(pilot)
    if (
        unexplained_share(sample, tree) <= most_unexplained
        and agrees_with_least_squares(sample, tree)
        and (noise.kind != HEAVY_TAILED or are_outliers_isolated(sample, tree))
    ):
        yield pilot.score - math.log(PRIORS[noise.kind]), noise
