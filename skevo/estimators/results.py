"""From finished formulas to what users see: the rivals, the front, and the choice."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from skevo.estimators.finishing import Entry, Finisher
from skevo.expression.compiling import assemble
from skevo.expression.vertex import columns_of, weights_of
from skevo.fitting.dataset import root_mean_square
from skevo.fitting.last_fit import UNDETERMINED
from skevo.kernels.program import factorize
from skevo.model.columns.by_level import plain_pair
from skevo.model.columns.encodings import Encodings
from skevo.model.columns.figures import with_shown_digits
from skevo.model.columns.gaps import medians
from skevo.model.front import ParetoFront, Rivals
from skevo.model.tree import FormulaTree
from skevo.search.islands.leaderboard import Leaderboard
from skevo.search.scoring.pareto import pareto_front
from skevo.search.scoring.scorer import RIVAL_NATS

MODEL_SELECTIONS = ("auto", "accuracy", "score")
KNEE_LOSS_RATIO = 1.5  # The knee is sought among formulas this near to the most accurate one.
MOST_RIVALS = 10  # beside the guesses
SAME_CURVE = 1e-3  # of the residuals' size, which is far more than two last fits differ by
ROUNDING = 1e-10


def results(
    finisher: Finisher, leaderboard: Leaderboard, model_selection: str, encodings: Encodings
) -> tuple[ParetoFront, Rivals]:
    entries = _merged(finisher.entries(leaderboard), finisher)
    entries.sort(key=lambda each: (each.score, each.complexity))
    best, *others = entries
    entries = [best, *(each for each in others if each.is_guess or not _cancels(each, finisher))]
    front = _front(best, [each for each in entries if each.score < math.inf])
    if front[0].record.base.typeval == "x" or front[0].record.base.children:
        # A bare column is simpler than a fitted constant, and every front starts with a constant.
        plain = finisher.entry(finisher.problem.scorer().best_exact_constant())
        front[:0] = [plain] if plain else []

    found = [
        each for each in entries if not each.is_guess and each.score <= best.score + RIVAL_NATS
    ]
    rivals = [each for each in entries if each.is_guess or each in found[:MOST_RIVALS]]
    probabilities = dict(
        zip(rivals, softmax([-each.score for each in rivals]).tolist(), strict=True)
    )
    trees, shown = {}, {*front, *rivals}
    used = set().union(*(columns_of(each.record.base) for each in shown))
    middles = medians(finisher.data, used)
    for each in shown:
        fills = {column: middles[column] for column in sorted(columns_of(each.record.base))}
        record = replace(each.record, encodings=encodings, fills=each.record.fills or fills)
        record = with_shown_digits(record, finisher.data, finisher.noise)
        trees[each] = FormulaTree(replace(record, probability=probabilities.get(each, 0.0)))
    chosen = {
        "auto": front.index(best),
        "accuracy": len(front) - 1,
        "score": _knee(front, finisher),
    }
    return (
        ParetoFront([trees[each] for each in front], chosen[model_selection]),
        Rivals(trees[each] for each in rivals),
    )


def _merged(entries: Sequence[Entry], finisher: Finisher) -> list[Entry]:
    """Formulas with equal values become one, with the sum of their probabilities.

    It takes the fewest weights, and then a user's spelling, a textbook's, or the likeliest.
    """
    groups: list[list[Entry]] = []
    y = finisher.sample.y

    def precedence(entry: Entry) -> tuple[int, bool, bool, float]:
        n_weights = len(weights_of(entry.record.base))
        return n_weights, not entry.is_guess, entry.record.name is None, entry.score

    for entry in sorted(entries, key=precedence):
        tolerance = SAME_CURVE * root_mean_square(y - entry.values[: len(y)])
        equal = (
            group
            for group in groups
            if group[0].score < math.inf
            and np.allclose(group[0].values, entry.values, ROUNDING, tolerance, equal_nan=True)
        )
        if group := None if entry.is_guess else next(equal, None):
            group.append(entry)
        else:
            groups.append([entry])
    return [replace(group[0], score=_joint_score(group)) for group in groups]


def _joint_score(group: Sequence[Entry]) -> float:
    """One shape counts once, however often it was found."""
    shapes = {
        (FormulaTree(each.record).to_strw(), each.record.name): each for each in reversed(group)
    }
    return -float(logsumexp([-each.score for each in shapes.values()]))


def _cancels(entry: Entry, finisher: Finisher) -> bool:
    """Whether some weights can undo any change in another, as in log(a*x + b*y) + c."""
    factor = entry.record.covariance_factor
    if factor is None or np.isfinite(factor).all():
        return False
    # The errors are also infinite with no row to spare, or at a step, which has no slope.
    record, rows = plain_pair(entry.record, finisher.noise.applied(finisher.sample))
    program = assemble(record.base)
    jacobian = program.differentiate(program.values(rows.columns), rows.root_weights)[1]
    triangle = factorize(jacobian[jacobian.any(axis=1)], rows.y).triangle
    return bool((np.diag(triangle) <= UNDETERMINED).any())


def _front(best: Entry, entries: Sequence[Entry]) -> list[Entry]:
    def visible_loss(entry: Entry) -> float:
        """Rounded, since a longer formula must gain more than the last fit's own tolerance."""
        return float(f"{entry.loss:.8g}")

    # One that is no longer and no less accurate than the best has lost to it on other grounds.
    others = [
        each
        for each in entries
        if (each.complexity > best.complexity or visible_loss(each) > visible_loss(best))
        and each.record.base.typeval != "x"
    ]
    return pareto_front([best, *others], lambda each: each.complexity, visible_loss)


def _knee(front: Sequence[Entry], finisher: Finisher) -> int:
    """Where the logarithm of the loss falls fastest with complexity, among accurate formulas."""
    data = finisher.data  # A perfect prediction's loss is zero, except under some of a user's.
    least = data.mean(np.nan_to_num(finisher.loss.per_row(data.y, data.y), posinf=0, neginf=0))
    losses = np.maximum([entry.loss - least for entry in front], 1e-300)
    falls = -np.diff(np.log(losses), prepend=np.log(losses[0]))
    steps = np.maximum(np.diff([entry.complexity for entry in front], prepend=0), 1)
    return int(np.argmax(np.where(losses <= KNEE_LOSS_RATIO * losses[-1], falls / steps, -1)))
