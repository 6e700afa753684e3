"""Ask for a plain, rising dose-response curve, and watch the search. The data are made up."""

import numpy as np

from skevo import SymbolicRegressor

rng = np.random.default_rng(0)
dose = rng.uniform(0.1, 10, (60, 1))
response = 4.3 * dose[:, 0] / (1.7 + dose[:, 0]) + rng.normal(0, 0.05, len(dose))


def report(state):
    print(f"generation {state.generation}: {state.formula}")


model = SymbolicRegressor(
    monotonic_cst=[1],
    max_nesting=0,
    exponents="integer",
    callback=report,
    max_iter=6,
    random_state=0,
).fit(dose, response)

doses = np.linspace(dose.min(), dose.max(), 1000)[:, None]
least_step = np.diff(model.predict(doses)).min()
print(f"Chosen: {model.formula_}, whose least step over the range is {least_step:+.2g}")
