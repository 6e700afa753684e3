"""Score an island's best formulas on the common sample, spending most on those that could win."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skevo.expression.normal_form import Sum
from skevo.search.islands.schedule import POLISHING_SHARE
from skevo.search.islands.task import IslandTask
from skevo.search.scoring.hall_of_fame import HallOfFame
from skevo.search.scoring.scorer import RIVAL_NATS, SHARP, Candidate, Scorer
from skevo.search.scoring.simplification import simplify

SIMPLIFYING_SHARE = 0.2  # of the island's work, for a formula that may yet win in another form
EXACT_WORK = 250e3  # for an exact fit: most of these end the search at once, however early


def scored_emigrants(formulas: Sequence[Sum], scorer: Scorer, task: IslandTask) -> list[Candidate]:
    """The candidates among `formulas`, which come simplest first."""
    hall_of_fame, candidates, known = task.hall_of_fame.copy(), [], task.hall_of_fame.champion
    scorer.best_score = known.score
    for formula in _most_promising_first(formulas, scorer, hall_of_fame):
        found = scorer.score(formula)
        # Snapping may gain much, and may satisfy the constraints that refuse a free exponent.
        if found and not hall_of_fame.champion.score + 2 * RIVAL_NATS < found.score < math.inf:
            found = scorer.settle(found)
        if found:
            candidates.append(found)
            hall_of_fame.admit(found)
        if task.must_stop(scorer.counter.work, 1 + SIMPLIFYING_SHARE):
            break
    if task.problem.evolution.guided and task.problem.options.simplification:
        best = min(candidates, key=lambda each: each.score, default=known)
        if best.formula.shape != known.formula.shape and best.score < known.score + RIVAL_NATS:
            work = EXACT_WORK if best.is_exact else SIMPLIFYING_SHARE * task.plan.work
            candidates.append(_simplified(best, work, scorer, task))
        if task.plan.polishes and (champion := scorer.score(known.formula)):
            candidates.append(_simplified(champion, POLISHING_SHARE * task.plan.work, scorer, task))
    return [replace(each, linearization=None) for each in candidates]


def _simplified(start: Candidate, work: float, scorer: Scorer, task: IslandTask) -> Candidate:
    limit = scorer.counter.work + work
    return simplify(start, scorer, lambda: scorer.counter.work > limit or task.is_late())


def _most_promising_first(
    formulas: Sequence[Sum], scorer: Scorer, hall_of_fame: HallOfFame
) -> Iterator[Sum]:
    """Those that, after two steps, look fit for the front or for a rival."""
    champion = hall_of_fame.champion
    bar = scorer.rough_score(champion.formula, champion.misfit) + RIVAL_NATS
    fits = [fit for each in formulas if (fit := scorer.objective.fit(each, 2))]
    scored = [(scorer.rough_score(fit.start, fit.misfit), fit) for fit in fits]
    admitted = [
        (score, fit)
        for score, fit in scored
        if hall_of_fame.might_admit(fit.start, fit.misfit)
        or (score < bar and fit.start.shape != champion.formula.shape)
    ]
    for _, fit in sorted(admitted, key=lambda pair: pair[0]):
        # A sharp formula keeps its own weights, which may suit the small rows better.
        yield fit.start if fit.misfit < SHARP else fit.formula
