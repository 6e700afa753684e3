"""Fit what has no stored result yet, then summarise each method's pooled held-out predictions."""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from benchmarks.regression.expressions import size
from benchmarks.regression.results import Record, Run
from skevo import UndefinedRowsWarning
from skevo.kernels.program import compile_kernels

from .methods import CLASSIFIERS, TWO_CLASSES_ONLY, model_for
from .suites import SUITES, Fold


def _read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.classes", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder of equations and tables")
    add("--suite", required=True, choices=SUITES)
    add("--methods", nargs="+", default=["skevo"], choices=CLASSIFIERS)
    add("--every", type=int, default=1, metavar="N", help="take every Nth table")
    add("--only", nargs="+", metavar="NAME", help="take these tables")
    add("--folds", type=int, help="take only the first few folds of each")
    add("--seed", type=int, default=0)
    add("--results", type=Path, default=Path(__file__).parents[2] / "results", metavar="FOLDER")
    return parser.parse_args()


def _tables(options: argparse.Namespace) -> Iterator[tuple[str, list[Fold]]]:
    folds = SUITES[options.suite].folds(options.data, options.seed)
    for position, (table, own) in enumerate(groupby(folds, lambda fold: fold.table)):
        if position % options.every == 0 and table in (options.only or [table]):
            yield table, list(own)[: options.folds]


def _result(run: Run, fold: Fold) -> Record:
    name = f"{fold.table}/{fold.number}"
    if stored := run.read().get(name):
        return stored
    model, started = model_for(run.suite, run.method, run.seed), time.process_time()
    model.fit(fold.X, fold.y)
    record = {"name": name, "seconds": time.process_time() - started}
    predict = model.predict_proba if is_classifier(model) else model.predict
    record["predictions"] = predict(fold.new_X).tolist()
    if run.method == "skevo":
        formulas = model.formula_ if isinstance(model.formula_, list) else [model.formula_]
        record["nodes"] = np.mean([size(each.sympy()) for each in formulas])
        print(f"{name}, {record['seconds']:.1f} s: {model.formula_}", flush=True)
    run.add(record)
    return record


def main() -> None:
    options, rows = _read_options(), {}
    threadpool_limits(1)
    compile_kernels()
    warnings.simplefilter("ignore", UndefinedRowsWarning)
    for table, folds in _tables(options):
        for method in options.methods:
            if method in TWO_CLASSES_ONLY and folds[0].y.max() > 1:
                continue
            run = Run(options.results, options.suite, method, 0, options.seed)
            records = pd.DataFrame([_result(run, fold) for fold in folds])
            truth = np.concatenate([fold.truth for fold in folds])
            scores = SUITES[options.suite].scores(truth, np.concatenate(records.predictions))
            rows[table, method] = scores | records.median(numeric_only=True).to_dict()
    frame = pd.DataFrame.from_dict(rows, orient="index").unstack().dropna(axis=1, how="all")
    print(pd.concat([frame, frame.agg(["mean", "median"])]).round(3).to_string())


if __name__ == "__main__":
    main()
