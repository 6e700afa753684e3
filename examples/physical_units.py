"""Find two forces on a sphere from made-up data, and the unit of each formula's weight."""

import numpy as np
import pandas as pd

from skevo import SymbolicRegressor

UNITS = {"rho": "kg/m^3", "v": "m/s", "r": "m"}

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform([0.5, 5, 0.05], [1.5, 30, 0.3], (200, 3)), columns=list(UNITS))
drag = 0.74 * X["rho"] * X["v"] ** 2 * X["r"] ** 2
gravity = 41 * X["r"] ** 3
scatter = rng.normal(1, 0.02, len(X))

# The drag's factor is a pure number. That of gravity hides a density and g, so it has a unit.
for name, force in (("drag", drag), ("gravity", gravity)):
    model = SymbolicRegressor(
        units=UNITS, target_units="N", loss="relative", max_iter=6, random_state=0
    )
    formula = model.fit(X, force * scatter).formula_
    print(f"{name} = {formula}")
    for value, unit in zip(formula.weights, formula.weight_units, strict=True):
        print(f"  {value:.3g} {unit or '(a pure number)'}")
