"""Bring an island's best formulas before the referee, spending most on those that could win."""

import math
from collections.abc import Sequence
from dataclasses import replace

from skevo.formula.normal_form import Sum
from skevo.search.hall import Hall
from skevo.search.referee import SHARP, Finalist, Referee
from skevo.search.simplifying import simplify
from skevo.search.voyage import Voyage

ROUGH_STEPS = 2
SETTLING_NATS = 30.0  # A finalist this near to the champion has its numbers snapped afresh,
CONTENDER_NATS = 15.0  # and one this near may yet win in another form.
SIMPLIFYING_SHARE = 0.2  # of the island's work
POLISHING_SHARE = 2.0
EXACT_SIMPLIFYING_WORK = 250e3


def hear(formulas: Sequence[Sum], referee: Referee, voyage: Voyage) -> list[Finalist]:
    """The finalists among `formulas`, which come simplest first."""
    hall, finalists = voyage.hall.copy(), []
    for formula in _most_promising_first(formulas, referee, hall):
        if found := _hear_one(formula, referee, hall):
            finalists.append(found)
            hall.admit(found)
        if voyage.is_late():
            break
    best, known = min(finalists, key=lambda each: each.score, default=None), voyage.hall.champion
    if voyage.problem.rates.guided and best and _is_contender(best, known, referee):
        work = EXACT_SIMPLIFYING_WORK if best.is_exact else SIMPLIFYING_SHARE * voyage.plan.work
        finalists.append(_simplified(best, work, referee, voyage))
    if voyage.plan.polishes and (champion := referee.judge(known.formula)):
        finalists.append(_simplified(champion, POLISHING_SHARE * voyage.plan.work, referee, voyage))
    return [replace(each, evidence=None) for each in finalists]


def _simplified(start: Finalist, work: float, referee: Referee, voyage: Voyage) -> Finalist:
    limit = referee.meter.work + work
    return simplify(start, referee, lambda: referee.meter.work > limit or voyage.is_late())


def _most_promising_first(formulas: Sequence[Sum], referee: Referee, hall: Hall) -> list[Sum]:
    fits = [(fit, each) for each in formulas if (fit := referee.absolute.fit(each, ROUGH_STEPS))]
    fits.sort(
        key=lambda pair: (
            math.log(pair[0].misfit) + referee.nat * referee.cost(pair[1], pair[0].misfit)
        )
    )
    # A sharp formula keeps its own weights, which may suit the small rows better.
    return [
        formula if fit.misfit < SHARP else fit.formula
        for fit, formula in fits
        if hall.might_admit(formula, fit.misfit)
    ]


def _hear_one(formula: Sum, referee: Referee, hall: Hall) -> Finalist | None:
    found = referee.judge(formula)
    # One that the gate refuses may pass once its exponents are snapped.
    if found and not hall.champion.score + SETTLING_NATS * referee.nat < found.score < math.inf:
        return referee.settle(found)
    return found


def _is_contender(best: Finalist, champion: Finalist, referee: Referee) -> bool:
    is_new = best.formula.shape != champion.formula.shape
    return is_new and best.score < champion.score + CONTENDER_NATS * referee.nat
