"""Find a drifting, damped oscillation in made-up data; draw the front, the tree and the search.

The images go to the working folder. Run this in docs/images to renew those of the docs.
"""

import numpy as np
import pandas as pd

from skevo import FormulaTreeDisplay, ParetoFrontDisplay, SearchProgressDisplay, SymbolicRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame({"t": rng.uniform(0, 6, 200), "amplitude": rng.uniform(1, 3, 200)})
y = X["amplitude"] * np.exp(-0.37 * X["t"]) * np.cos(2.3 * X["t"])
y += 0.15 * X["t"] + rng.normal(0, 0.02, 200)

model = SymbolicRegressor(max_iter=60, random_state=0).fit(X, y)
print(model.pareto_front_)

ParetoFrontDisplay.from_estimator(model).figure_.savefig("pareto_front.png", dpi=130)
FormulaTreeDisplay.from_estimator(model).figure_.savefig("formula_tree.png", dpi=130)
SearchProgressDisplay.from_estimator(model).figure_.savefig("search_progress.png", dpi=130)
