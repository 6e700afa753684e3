"""NIST's nonlinear regressions, given bounds from a tenth to ten times each certified value."""

import re
import time

import numpy as np
import pandas as pd
import sympy

import skevo

TOLERANCE = 1e-6
NUMBER = r"\d+(?:\.\d*)?(?:e[-+]?\d+)?"


def read_index(options):
    if options.data is None:
        raise SystemExit("This suite needs --data, the folder that holds tables/INDEX.csv.")
    return pd.read_csv(options.data / "tables" / "INDEX.csv", index_col="name")


def table_names(options):
    return list(read_index(options).query("group == 'nist'").index)


def nist_problems(options):
    for table in table_names(options):
        for instance in options.instances:
            yield {"table": table, "instance": instance}


def certified_parameters(template, formula):
    """Read b1, b2, ... off the formula that has their values written in."""
    pattern = re.sub(r"b\d", lambda _: rf"(\(-{NUMBER}\)|{NUMBER})", re.escape(template))
    values = re.fullmatch(pattern, formula).groups()
    named = dict(zip(re.findall(r"b\d", template), values, strict=True))
    return {name: float(named[name].strip("()")) for name in sorted(named)}


def read_table(options, table):
    """The model, X, y, the certified parameters, their bounds and the least sum of squares."""
    entry = read_index(options).loc[table]
    template, residual = re.match(r"model (.*); certified RSS ([^;]+)", entry.notes).groups()
    certified = certified_parameters(template, entry.formula)
    X = pd.read_csv(options.data / "tables" / f"{table}.csv.gz")
    y = X.pop("target")
    formula = sympy.lambdify([*X.columns, *certified], sympy.parse_expr(template))
    values = np.array(list(certified.values()))
    bounds = [sorted((value / 10, value * 10)) for value in values]

    def model(X, *params):
        return formula(*X.T, *params)

    return model, X.to_numpy(float), y.to_numpy(float), values, bounds, float(residual)


def run_nist(method, options, table, instance):
    model, X, y, _, bounds, least = read_table(options, table)
    annealer = skevo.AnnealingMinimizer(model, bounds=bounds, random_state=instance)
    start = time.process_time()
    annealer.fit(X, y)
    seconds = time.process_time() - start
    excess = np.sum((annealer.predict(X) - y) ** 2) / least - 1
    return {"excess": excess, "calls": annealer.result_.nfev, "seconds": seconds}


def summarise_nist(rows):
    rows = rows.assign(solved=rows.excess.abs() <= TOLERANCE)
    columns = {"solved": "sum", "excess": "max", "calls": "median", "seconds": "median"}
    by_table = rows.groupby("table").agg(columns)
    return f"{by_table.to_string()}\n\n{rows.groupby('instance').solved.sum().to_string()}"
