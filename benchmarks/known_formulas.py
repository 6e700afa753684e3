"""Does `FormulaTree.fit` reach the least-squares optimum when it is given no start?

    python -m benchmarks.known_formulas --data FOLDER

A NIST set is solved at its certified sum of squares. A simulated experiment is solved if the fit is
as good as the oracle's, which is SciPy's from the true values.
"""

import argparse
import re
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import least_squares

from skevo import FormulaTree

from .annealing.nist import read_index, read_table, table_names
from .regression.equations import Equation, law
from .regression.experiments import DESIGNS, Design, Experiment, load_curves

TOLERANCE = 1e-6  # of the least sum of squares
ROUNDING = 1e-13  # of y
FLOAT = r"\d+\.\d*(?:e-?\d+)?"
UNITS = ((1e-6, 1e9), (1e5, 1e-12))  # factors on the columns, and on y

# Far from zero, narrow, fast or many-termed. Numbers with a decimal point are the weights.
AWKWARD_LAWS = [
    law("transistors", "2.3e-250*exp(0.293*t)", t=(1971, 2020)),
    law("adoption", "3.1 + 88.0/(1 + exp(-0.47*(t - 2009.3)))", t=(1995, 2024)),
    law("melting", "0.31 + 0.0012*T + 0.42/(1 + exp((331.4 - T)/1.7))", T=(295, 365)),
    law("warm_up", "71.0 - 48.0*exp(-(t - 1700000000)/412.0)", t=(1.7e9, 1.7e9 + 2400)),
    law("resonance", "1.02 - 0.63/(1 + ((f - 9.1926e9)/2.1e4)**2)", f=(9.1924e9, 9.1929e9)),
    law("fano", "0.7*(1.9 + (E - 60.15)/0.04)**2/(1 + ((E - 60.15)/0.04)**2)", E=(59.7, 60.5)),
    law(
        "sodium_doublet",
        "0.2 + 4.1*exp(-((w - 589.0)/0.11)**2) + 2.2*exp(-((w - 589.59)/0.11)**2)",
        w=(588, 591),
    ),
    law(
        "three_lines",
        "5.0/(1 + ((v - 1332.0)/9.0)**2) + 3.0/(1 + ((v - 1582.0)/14.0)**2)"
        " + 2.0/(1 + ((v - 1621.0)/11.0)**2)",
        v=(1250, 1700),
    ),
    law("tide", "2.4 + 1.3*cos(0.5059*t + 0.8) + 0.45*cos(0.2625*t - 2.1)", t=(0, 300)),
    law("ring_down", "0.1 + 2.7*exp(-t/0.0041)*cos(2*pi*1830.0*t + 0.4)", t=(0, 0.01)),
    law("variable_star", "11.2 + 0.4*sin(2*pi*(t - 2459001.3)/5.366)", t=(2459000, 2459100)),
    law("rabi", "0.05 + 0.9*sin(7.3*t)**2", t=(0, 6)),
    law("double_slit", "4.0*cos(31.0*x)**2*exp(-(x/0.6)**2)", x=(-1, 1)),
    law("glass_viscosity", "-2.6 + 4100.0/(T - 520.0)", T=(800, 1700)),
    law("sellmeier", "sqrt(1 + 1.04*w**2/(w**2 - 0.006) + 1.01*w**2/(w**2 - 103.6))", w=(0.3, 2.5)),
    law(
        "biphasic_dose",
        "0.1 + 0.5/(1 + (2.0e-9/c)**1.2) + 0.4/(1 + (3.0e-6/c)**1.6)",
        c=(1e-11, 1e-4, "log"),
    ),
    law("threshold", "0.4 + 0.21*abs(I - 37.5) + 0.23*I", I=(20, 60)),
    law("critical_heat", "12.0 + 3.1*(T - 2.1768)**(-0.31)", T=(2.18, 2.4)),
    law(
        "spot", "3.0 + 40.0*exp(-((x - 512.3)**2 + (z - 388.1)**2)/9.5)", x=(505, 520), z=(380, 395)
    ),
    law("creep", "0.02*s**3.4*exp(-9100.0/T)", s=(20, 120), T=(780, 950)),
]
AWKWARD_DESIGNS = (Design("short", 100, 1, 0.03), Design("long", 3000, 1, 0.1))


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    X: pd.DataFrame
    y: np.ndarray
    sigma: np.ndarray
    least: float


def nist_cases(options: argparse.Namespace) -> Iterator[Case]:
    for table in table_names(options):
        _, X, y, *_, least = read_table(options, table)
        text = read_index(options).notes[table].removeprefix("model ").split(";")[0]
        columns = sorted(set(re.findall(r"\bx\d?\b", text)))
        yield Case(table, text, pd.DataFrame(X, columns=columns), y, np.ones(len(y)), least)


def simulated_cases(
    laws: Iterable[Equation], designs: Iterable[Design], n_seeds: int
) -> Iterator[Case]:
    for equation, design, seed in product(laws, designs, range(n_seeds)):
        experiment = Experiment(equation, design)
        with sympy.evaluate(False):  # SymPy would split exp(t - t0) into factors that overflow.
            rows = experiment.measure(seed)
        yield with_oracle(f"{experiment.name}/{seed}", equation, *rows)


def with_oracle(
    name: str, equation: Equation, X: np.ndarray, y: np.ndarray, sigma: np.ndarray
) -> Case:
    numbers = re.findall(FLOAT, equation.text)
    weights = {number: f"w{i}" for i, number in enumerate(dict.fromkeys(numbers))}
    text = re.sub(FLOAT, lambda match: weights[match[0]], equation.text)
    symbols = {each: sympy.Symbol(each) for each in (*equation.inputs, *weights.values())}
    function = sympy.lambdify([*symbols.values()], sympy.sympify(text, symbols))
    truth = np.array([*map(float, weights)])

    def residuals(factors: np.ndarray) -> np.ndarray:
        return np.nan_to_num((function(*X.T, *(truth * factors)) - y) / sigma, nan=1e6)

    with np.errstate(all="ignore"):
        oracle = least_squares(residuals, np.ones(len(truth)), x_scale="jac")
    return Case(name, text, pd.DataFrame(X, columns=[*equation.inputs]), y, sigma, 2 * oracle.cost)


def in_other_units(cases: Iterable[Case]) -> Iterator[Case]:
    for case, (x_unit, y_unit) in product(cases, UNITS):
        scaled = {"X": case.X * x_unit, "y": case.y * y_unit, "sigma": case.sigma * y_unit}
        yield replace(case, name=f"{case.name}/{x_unit:g}", **scaled)


def run(case: Case) -> dict:
    formula, start = FormulaTree.parse(case.text, list(case.X)), time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        formula.fit(case.X, case.y, sigma=case.sigma)
    seconds = time.process_time() - start
    limit = case.least * (1 + TOLERANCE) + np.sum((ROUNDING * case.y / case.sigma) ** 2)
    return {
        "name": case.name,
        "solved": formula.chi_square <= limit,
        "excess": formula.chi_square / case.least - 1,
        "warned": bool(caught),
        "seconds": seconds,
    }


def report(suite: str, cases: Iterable[Case]) -> None:
    rows = pd.DataFrame(map(run, cases))
    print(
        f"{suite}: {rows.solved.sum()} of {len(rows)} solved, {rows.warned.sum()} warned; "
        f"CPU seconds a fit: median {rows.seconds.median():.3f}, most {rows.seconds.max():.2f}"
    )
    if len(notable := rows[~rows.solved | rows.warned]):
        print(notable.to_string(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds curves.txt and tables/")
    parser.add_argument("--seeds", type=int, default=3, help="draws of each experiment's noise")
    options = parser.parse_args()
    curves = list(simulated_cases(load_curves(options.data), DESIGNS, options.seeds))
    report("NIST", nist_cases(options))
    report("textbook laws", curves)
    report("in other units", in_other_units(curves))
    report("awkward laws", simulated_cases(AWKWARD_LAWS, AWKWARD_DESIGNS, options.seeds))


if __name__ == "__main__":
    main()
