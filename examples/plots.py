"""Draw the front, the tree and the search for a damped oscillation, and an enzyme's fitted curve.

The data are made up, and the images go to the working folder. Run this in docs/images to renew
those of the docs.
"""

import numpy as np
import pandas as pd

from skevo import (
    FormulaFitDisplay,
    FormulaTreeDisplay,
    ParetoFrontDisplay,
    SearchProgressDisplay,
    SymbolicRegressor,
)

rng = np.random.default_rng(0)
X = pd.DataFrame({"t": rng.uniform(0, 6, 200), "amplitude": rng.uniform(1, 3, 200)})
y = X["amplitude"] * np.exp(-0.37 * X["t"]) * np.cos(2.3 * X["t"])
y += 0.15 * X["t"] + rng.normal(0, 0.02, 200)

model = SymbolicRegressor(max_iter=60, random_state=0).fit(X, y)
print(model.pareto_front_)

ParetoFrontDisplay.from_estimator(model).figure_.savefig("pareto_front.png", dpi=130)
FormulaTreeDisplay.from_estimator(model).figure_.savefig("formula_tree.png", dpi=130)
SearchProgressDisplay.from_estimator(model).figure_.savefig("search_progress.png", dpi=130)

rng = np.random.default_rng(0)
doses = pd.DataFrame({"S": np.repeat([0.5, 1, 2, 4, 6, 8, 12, 16, 20], 3)})
rate = 12.3 * doses["S"] / (2.7 + doses["S"]) + rng.normal(0, 0.35, 27)
enzyme = SymbolicRegressor(max_iter=2, random_state=0).fit(doses, rate)
print(enzyme.summary())

fit = FormulaFitDisplay.from_estimator(enzyme, doses, rate)
fit.ax_.set_ylabel("Rate (µmol/min)")
fit.residual_ax_.set_xlabel("Substrate S (mmol/L)")
fit.figure_.savefig("formula_fit.png", dpi=130)
