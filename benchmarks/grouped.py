"""Tables with groups, categories and gaps, and equations with a template.

python -m benchmarks.grouped --data DATA --suite curves laws frames templates levels
"""

import argparse
import csv
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median

import numpy as np
import pandas as pd
import sympy
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from skevo import FormulaTree, SymbolicRegressor

from .regression.equations import Equation
from .regression.experiments import N_RIVALS, load_curves, spaced
from .regression.expressions import evaluate, size
from .regression.judge import judge
from .regression.problems import named_rng
from .regression.suites import SUITES as EQUATION_SUITES

MOST_GROUPS, N_FOLDS = 12, 4
N_GROUPS, N_ROWS, VARIATION, NOISE = 6, 8, 0.3, 0.03


def _fitted(X, y, seed: int, **parameters) -> tuple[SymbolicRegressor, float]:
    start = time.process_time()
    model = SymbolicRegressor(random_state=seed, **parameters).fit(X, y)
    return model, time.process_time() - start


def _tables(data: Path, kind: str) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    with (data / "real" / "INDEX.csv").open(newline="", encoding="utf-8") as index:
        for row in csv.DictReader(index):
            if row["kind"] == kind:
                yield row, pd.read_csv(data / "real" / f"{row['name']}.csv.gz")


def _typical(formula: FormulaTree) -> FormulaTree:
    return formula.at(dict.fromkeys(formula.levels))


def _is_form(formula: FormulaTree, accepted: str, x: np.ndarray) -> bool:
    """Whether it has no more weights than the accepted model, which can give its very curve."""
    curve = _typical(formula)
    rows = np.c_[np.linspace(x.min(), x.max(), 50)[1:], np.zeros(49)]
    y = curve.predict(rows)
    if not np.isfinite(y).all():
        return False
    model = FormulaTree.parse(accepted, ["x"]).fit(rows[:, 0], y)
    return len(curve.weights) == len(model.weights) and model.loss < 1e-12 * np.var(y)


def curves(options: argparse.Namespace) -> str:
    """Four folds of each group's levels, staggered by group."""
    scores, n_accepted = [], 0
    for row, frame in _tables(options.data, "curve"):
        if not (group := row["group"]):
            continue
        codes = pd.factorize(frame[group])[0]
        frame, codes = frame[codes < MOST_GROUPS], codes[codes < MOST_GROUPS]
        x, y = frame.drop(columns=[group, "target"]).iloc[:, 0], frame["target"]
        X = pd.DataFrame({"x": x, "group": frame[group].astype("category")})
        folds = (x.groupby(codes).rank(method="dense").to_numpy() + codes) % N_FOLDS
        predictions = np.empty(len(y))
        for fold in range(N_FOLDS):
            model, _ = _fitted(X[folds != fold], y[folds != fold], options.seed)
            predictions[folds == fold] = model.predict(X[folds == fold])
        model, seconds = _fitted(X, y, options.seed)
        is_among = any(_is_form(each, row["accepted"], x) for each in model.rivals_[:N_RIVALS])
        scores.append(max(r2_score(y, predictions), 0))
        n_accepted += is_among
        print(f"{row['name']} R2 {scores[-1]:.3f} {is_among} {seconds:.1f} s {model.formula_}")
    return f"mean R2 {mean(scores):.3f}; accepted form among five on {n_accepted} of {len(scores)}"


def _groups_of(law: Equation, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """One or two constants vary. A place varies by that share of the range, not of itself."""
    rng, (span,) = named_rng(law.name, "groups", seed), law.inputs.values()
    floats = sorted(law.truth.atoms(sympy.Float))
    varying = rng.choice(len(floats), min(rng.integers(1, 3), len(floats)), replace=False)
    x, parts = spaced(span, N_ROWS), []
    typical_range = np.ptp(evaluate(law.truth, x[:, None]))
    while len(parts) < N_GROUPS:
        changed = {}
        for each in (floats[i] for i in varying):
            is_place = span.low > 0 and span.low <= abs(each) <= 1.1 * span.high < 3 * span.low
            reach = (span.high - span.low) / 2 if is_place else each
            changed[each] = each + reach * rng.uniform(-VARIATION, VARIATION)
        y = evaluate(law.truth.xreplace(changed), x[:, None])
        if np.isfinite(y).all() and np.ptp(y) < 10 * typical_range:
            parts.append(y)
    y = np.concatenate(parts)
    X = pd.DataFrame({"x0": np.tile(x, N_GROUPS), "group": np.repeat([*"abcdef"], N_ROWS)})
    return X, y + rng.normal(0, NOISE * np.ptp(y), len(y))


def laws(options: argparse.Namespace) -> str:
    """The chosen shape must refit the law exactly; its typical weights need not be the law's."""
    verdicts, times = [], []
    for law in load_curves(options.data):
        if len(law.inputs) == 1:
            model, seconds = _fitted(*_groups_of(law, options.seed), options.seed)
            (span,) = law.inputs.values()
            x = spaced(span, 60)
            clean, shape = evaluate(law.truth, x[:, None]), _typical(model.formula_)
            shape.fit(pd.DataFrame({"x0": x, "group": "a"}), clean)
            verdict = judge(shape.sympy(), law, named_rng(law.name, "judging", 0))
            verdicts.append(verdict.failure is None)
            times.append(seconds)
            print(law.name, verdicts[-1], f"{seconds:.1f} s", model.formula_)
    return f"true form {sum(verdicts)} of {len(verdicts)}; median {median(times):.1f} s"


def frames(options: argparse.Namespace) -> str:
    """Three shuffled folds. A weight by level counts as one node."""
    scores, sizes = [], []
    for row, frame in _tables(options.data, "frame"):
        X, y, predictions = frame.drop(columns="target"), frame["target"], np.empty(len(frame))
        for train, test in KFold(3, shuffle=True, random_state=options.seed).split(X):
            model, seconds = _fitted(X.iloc[train], y.iloc[train], options.seed)
            predictions[test] = model.predict(X.iloc[test])
            sizes.append(size(_typical(model.formula_).sympy()))
        scores.append(max(r2_score(y, predictions), 0))
        print(f"{row['name']} R2 {scores[-1]:.3f} {seconds:.1f} s {model.formula_}")
    return f"mean R2 {mean(scores):.3f}; median size {median(sizes)}"


def _template_of(truth: sympy.Expr) -> str | None:
    """The outermost sum or product, with one hole for the parts in each set of columns."""
    if not (truth.is_Add or truth.is_Mul):
        return None
    sets = {tuple(sorted(each.name for each in part.free_symbols)) for part in truth.args} - {()}
    holes = [f"f{i}({', '.join(columns)})" for i, columns in enumerate(sorted(sets))]
    return (" + " if truth.is_Add else "*").join(holes) if len(holes) > 1 else None


def templates(options: argparse.Namespace) -> str:
    """The harder equations that have such a template, and that the plain search misses."""
    verdicts = []
    for problem in EQUATION_SUITES["harder"].load(options.data)[:: options.every]:
        if template := _template_of(problem.equation.truth):
            task = problem.pose(None, options.seed)
            for parameters in ({}, {"template": template}):
                model, seconds = _fitted(task.X, task.y, options.seed, **parameters)
                rng = named_rng(problem.name, "judging", options.seed)
                is_found = judge(model.sympy(), problem.equation, rng).failure is None
                if parameters:
                    verdicts.append(is_found)
                    print(problem.name, is_found, f"{seconds:.1f} s", template, model.formula_)
                if is_found:
                    break
    return f"found with a template: {sum(verdicts)} of {len(verdicts)}"


def levels(options: argparse.Namespace) -> str:
    """Michaelis-Menten with both weights by level, in 20 rows a level."""
    rng, lines = np.random.default_rng(options.seed), []
    for n_levels in (10, 100, 1000):
        codes, x = np.repeat(np.arange(n_levels), 20), np.tile(np.geomspace(0.1, 20, 20), n_levels)
        top, half = rng.uniform(7, 13, n_levels)[codes], rng.uniform(1.4, 2.6, n_levels)[codes]
        y = top * x / (half + x) + rng.normal(0, 0.1, len(x))
        model, seconds = _fitted(pd.DataFrame({"x": x, "g": pd.Categorical(codes)}), y, 0)
        lines.append(f"{n_levels} levels {seconds:.1f} s {model.formula_}")
    return "; ".join(lines)


SUITES = {suite.__name__: suite for suite in (curves, laws, frames, templates, levels)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grouped", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="for the templates' equations")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # of unseen levels, and from judging shapes that do not fit
    for suite in options.suite:
        print(f"## {suite}: {SUITES[suite](options)}", flush=True)


if __name__ == "__main__":
    main()
