"""Whether a formula is the true one.

A row's error is |prediction - y| / (|y| + median |y|), on clean rows. Each term of a sum that
moves no row by 1e-5 is dropped first. The formula is then recovered when all of these hold:

1. As returned, its R2 is above 0.99.
2. It uses only the true inputs, and its node count is at most twice the true formula's, plus 4.
3. No term vanishes, apart from the constant of the outermost sum, when its floats are refitted by
   least squares on 400 rows. Half-integer exponents, integers and rationals stay fixed.
4. Refitted, its error is below 1e-8 on 98% of 400 other rows, and below 1e-7 on 90% of those rows
   with each input scaled by a random factor between 1/7 and 7, where both formulas are defined.
"""

from dataclasses import dataclass

import numpy as np
import sympy
from scipy.optimize import least_squares

from .equations import Equation, Range
from .expressions import Place, evaluate, input_names, nodes, r2_score, size

_N_ROWS = 400
_DUST = 1e-5
_STRETCH = Range(1 / 7, 7, "log")
_DIFFERENCE_STEP = 1e-6
_MAX_REFIT_STEPS = 200
# Stands in for an undefined residual, so that the optimiser backs away from it.
_HUGE_RESIDUAL = 1e50


@dataclass(frozen=True)
class Verdict:
    r2: float
    failure: str | None


def judge(formula: sympy.Expr, equation: Equation, rng: np.random.Generator) -> Verdict:
    X_refit, y_refit = equation.draw(_N_ROWS, rng)
    X_test, y_test = equation.draw(_N_ROWS, rng)
    X, y = np.vstack([X_refit, X_test]), np.concatenate([y_refit, y_test])

    r2 = r2_score(y_test, evaluate(formula, X_test))
    if r2 <= 0.99:
        return Verdict(r2, f"R2 is {r2:.3g}")

    formula = _without(formula, _dust(formula, X, y, {}))
    if idle := input_names(formula) - input_names(equation.truth):
        return Verdict(r2, f"uses idle {', '.join(sorted(idle))}")
    if size(formula) > (limit := 2 * size(equation.truth) + 4):
        return Verdict(r2, f"has {size(formula)} nodes, over {limit}")

    floats = refitted_floats(formula, X_refit, y_refit, _row_scale(y_refit))
    if _dust(formula, X, y, floats) - _offset(formula):
        return Verdict(r2, "a term vanishes when refitted")

    share = _share_within(1e-8, evaluate(formula, X_test, floats), y_test)
    if share < 0.98:
        return Verdict(r2, f"exact on {share:.0%} of rows")

    X_far = X_test * _STRETCH.draw(X_test.size, rng).reshape(X_test.shape)
    prediction, y_far = evaluate(formula, X_far, floats), evaluate(equation.truth, X_far)
    defined = np.isfinite(prediction) & np.isfinite(y_far)
    share = _share_within(1e-7, prediction[defined], y_far[defined]) if defined.any() else 0.0
    if share < 0.9:
        return Verdict(r2, f"exact on {share:.0%} of scaled rows")
    return Verdict(r2, None)


def _row_scale(y: np.ndarray) -> np.ndarray:
    # The floor matters where most targets underflow to zero.
    return np.maximum(np.abs(y) + np.median(np.abs(y)), np.finfo(float).tiny)


def _errors(prediction: np.ndarray, reference: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return (prediction - reference) / _row_scale(y)


def _share_within(tolerance: float, prediction: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(np.abs(_errors(prediction, y, y)) < tolerance))


def _dust(
    formula: sympy.Expr, X: np.ndarray, y: np.ndarray, floats: dict[Place, float]
) -> set[Place]:
    """Find the terms of sums, at any depth, whose removal moves no row."""
    whole = evaluate(formula, X, floats)
    defined = np.isfinite(whole)

    def is_dust(term: Place) -> bool:
        moves = _errors(evaluate(formula, X, floats | {term: np.float64(0)}), whole, y)
        return bool(np.all(np.abs(moves[defined]) < _DUST))

    sums = [(place, node) for place, node in nodes(formula) if node.is_Add]
    terms = [(*place, index) for place, node in sums for index in range(len(node.args))]
    return set(filter(is_dust, terms))


def _without(formula: sympy.Expr, terms: set[Place], place: Place = ()) -> sympy.Expr:
    if place in terms:
        return sympy.S.Zero
    if not any(term[: len(place)] == place for term in terms):
        return formula
    return formula.func(*(_without(arg, terms, (*place, i)) for i, arg in enumerate(formula.args)))


def _offset(formula: sympy.Expr) -> set[Place]:
    terms = formula.args if formula.is_Add else ()
    return {(index,) for index, term in enumerate(terms) if term.is_Number}


def _free_floats(formula: sympy.Expr) -> dict[Place, float]:
    exponents = {(*place, 1) for place, node in nodes(formula) if node.is_Pow}
    return {
        place: float(node)
        for place, node in nodes(formula)
        if node.is_Float and not (place in exponents and (2 * float(node)).is_integer())
    }


def refitted_floats(
    formula: sympy.Expr, X: np.ndarray, y: np.ndarray, sigma: np.ndarray
) -> dict[Place, float]:
    """Least squares over each float's relative change, so that magnitudes do not matter."""
    start = _free_floats(formula)
    if not start:
        return start

    def changed(changes: np.ndarray) -> dict[Place, float]:
        pairs = zip(start.items(), changes, strict=True)
        return {place: value * (1 + change) for (place, value), change in pairs}

    def residuals(changes: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            errors = (evaluate(formula, X, changed(changes)) - y) / sigma
        return np.nan_to_num(errors, nan=_HUGE_RESIDUAL).clip(-_HUGE_RESIDUAL, _HUGE_RESIDUAL)

    def jacobian(changes: np.ndarray) -> np.ndarray:
        # Broadcasting steps every float in one walk over the formula.
        steps = _DIFFERENCE_STEP * np.eye(len(start))[:, :, None]
        centre = changes[:, None, None]
        return (residuals(centre + steps) - residuals(centre - steps)).T / (2 * _DIFFERENCE_STEP)

    solution = least_squares(
        residuals,
        np.zeros(len(start)),
        jacobian,
        method="lm",
        x_scale=1.0,
        xtol=1e-15,
        gtol=1e-15,
        max_nfev=_MAX_REFIT_STEPS,
    )
    return changed(solution.x)
