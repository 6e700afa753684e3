"""Score an island's best formulas on the common sample, spending most on those that could win."""

import math
from collections.abc import Sequence
from dataclasses import replace

from skevo.expression.normal_form import Sum
from skevo.search.islands.task import IslandTask
from skevo.search.scoring.hall_of_fame import HallOfFame
from skevo.search.scoring.scorer import SHARP, Candidate, Scorer
from skevo.search.scoring.simplification import simplify

ROUGH_STEPS = 2
SETTLING_NATS = 30.0  # A candidate this near to the champion has its numbers snapped afresh,
CONTENDER_NATS = 15.0  # and one this near may yet win in another form.
SIMPLIFYING_SHARE = 0.2  # of the island's work
POLISHING_SHARE = 2.0
EXACT_SIMPLIFYING_WORK = 250e3


def scored_emigrants(formulas: Sequence[Sum], scorer: Scorer, task: IslandTask) -> list[Candidate]:
    """The candidates among `formulas`, which come simplest first."""
    hall_of_fame, candidates = task.hall_of_fame.copy(), []
    for formula in _most_promising_first(formulas, scorer, hall_of_fame):
        if found := _scored(formula, scorer, hall_of_fame):
            candidates.append(found)
            hall_of_fame.admit(found)
        if task.is_late():
            break
    best, known = (
        min(candidates, key=lambda each: each.score, default=None),
        task.hall_of_fame.champion,
    )
    if task.problem.options.guided and best and _is_contender(best, known, scorer):
        work = EXACT_SIMPLIFYING_WORK if best.is_exact else SIMPLIFYING_SHARE * task.plan.work
        candidates.append(_simplified(best, work, scorer, task))
    if task.plan.polishes and (champion := scorer.judge(known.formula)):
        candidates.append(_simplified(champion, POLISHING_SHARE * task.plan.work, scorer, task))
    return [replace(each, evidence=None) for each in candidates]


def _simplified(start: Candidate, work: float, scorer: Scorer, task: IslandTask) -> Candidate:
    limit = scorer.counter.work + work
    return simplify(start, scorer, lambda: scorer.counter.work > limit or task.is_late())


def _most_promising_first(
    formulas: Sequence[Sum], scorer: Scorer, hall_of_fame: HallOfFame
) -> list[Sum]:
    fits = [(fit, each) for each in formulas if (fit := scorer.absolute.fit(each, ROUGH_STEPS))]
    fits.sort(
        key=lambda pair: (
            math.log(pair[0].misfit) + scorer.nat * scorer.cost(pair[1], pair[0].misfit)
        )
    )
    # A sharp formula keeps its own weights, which may suit the small rows better.
    return [
        formula if fit.misfit < SHARP else fit.formula
        for fit, formula in fits
        if hall_of_fame.might_admit(formula, fit.misfit)
    ]


def _scored(formula: Sum, scorer: Scorer, hall_of_fame: HallOfFame) -> Candidate | None:
    found = scorer.judge(formula)
    # One that the constraints refuse may pass once its exponents are snapped.
    if (
        found
        and not hall_of_fame.champion.score + SETTLING_NATS * scorer.nat < found.score < math.inf
    ):
        return scorer.settle(found)
    return found


def _is_contender(best: Candidate, champion: Candidate, scorer: Scorer) -> bool:
    is_new = best.formula.shape != champion.formula.shape
    return is_new and best.score < champion.score + CONTENDER_NATS * scorer.nat
