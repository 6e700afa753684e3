"""How much of the gap from ridge regression to boosting do ten features close?

    python -m benchmarks.transformer --data FOLDER --methods skevo gplearn

The splits are those of the regression benchmark's `tables`. Tables on which boosting does not beat
ridge are left out. Scores are test R2, clipped at 0.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skevo import SymbolicTransformer

from .regression.problems import Prediction
from .regression.tables import load_tables

N_COMPONENTS = 10
RIDGES = {"unscaled": RidgeCV(), "standardised": make_pipeline(StandardScaler(), RidgeCV())}


def skevo_transformer(seed: int):
    return SymbolicTransformer(N_COMPONENTS, random_state=seed)


def gplearn_transformer(seed: int):
    from gplearn.genetic import SymbolicTransformer

    return SymbolicTransformer(n_components=N_COMPONENTS, random_state=seed)


METHODS = {"skevo": skevo_transformer, "gplearn": gplearn_transformer}


def run(problem: Prediction, methods: list[str], seed: int) -> Iterator[dict]:
    task, (_, new_X, _, new_y) = problem.pose(None, seed), problem._split_rows(seed)

    def score(model, train: np.ndarray, test: np.ndarray) -> float:
        return max(model.fit(train, task.y).score(test, new_y), 0.0)

    boosting = score(HistGradientBoostingRegressor(random_state=seed), task.X, new_X)
    plain = {scaling: score(ridge, task.X, new_X) for scaling, ridge in RIDGES.items()}
    beaten = [scaling for scaling in RIDGES if plain[scaling] < boosting]
    for method in methods if beaten else ():
        start = time.process_time()
        transformer = METHODS[method](seed).fit(task.X, task.y)
        seconds = time.process_time() - start
        features, new_features = map(transformer.transform, (task.X, new_X))
        for scaling in beaten:
            ridge = RIDGES[scaling]
            yield {
                "method": method,
                "scaling": scaling,
                "table": problem.name,
                "ridge": plain[scaling],
                "boosting": boosting,
                "beside": score(ridge, np.c_[task.X, features], np.c_[new_X, new_features]),
                "alone": score(ridge, features, new_features),
                "seconds": seconds,
            }


def share_closed(scores):
    return (scores.beside - scores.ridge) / (scores.boosting - scores.ridge)


def report(results: pd.DataFrame) -> None:
    for (method, scaling), rows in results.groupby(["method", "scaling"]):
        means, shares = rows.mean(numeric_only=True), share_closed(rows)
        print(f"\n{method}, {scaling} ridge, {len(rows)} tables")
        print(rows.iloc[:, 2:].assign(closed=shares).round(3).to_string(index=False))
        print("Means:", ", ".join(f"{name} {mean:.3f}" for name, mean in means.items()))
        print(f"Closed: {share_closed(means):.0%} of the mean gap, median {shares.median():.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds tables/")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["skevo"])
    parser.add_argument("--tables", nargs="+", help="only these, by name")
    parser.add_argument("--seed", type=int, default=0, help="of the split and the methods")
    options = parser.parse_args()
    threadpool_limits(1)
    tables = load_tables(options.data, "blackbox", "friedman")
    problems = [Prediction(t, 0) for t in tables if not options.tables or t.name in options.tables]
    records = [row for each in problems for row in run(each, options.methods, options.seed)]
    report(pd.DataFrame(records))


if __name__ == "__main__":
    main()
