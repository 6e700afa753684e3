"""Choose the loss to suit the noise: gross outliers, then a band. The data are made up."""

import numpy as np

from skevo import Quantile, SymbolicRegressor

rng = np.random.default_rng(0)
X = rng.uniform(1, 5, (300, 2))
truth = 1.3 * X[:, 0] ** 2 / X[:, 1]


def fitted(y, loss):
    return SymbolicRegressor(loss=loss, max_iter=20, random_state=0).fit(X, y)


spoiled = truth + rng.normal(0, 0.05, len(X))
spoiled[::20] += 100
print("The law is 1.3*x0**2/x1, but one row in twenty is far too high.")
for loss in ("squared_error", "huber"):
    print(f"{loss:>15}: {fitted(spoiled, loss).formula_}")

scattered = truth * rng.lognormal(0, 0.2, len(X))
low, high = (fitted(scattered, Quantile(q)) for q in (0.1, 0.9))
is_inside = (low.predict(X) <= scattered) & (scattered <= high.predict(X))
print(f"With noise that grows with the value, {is_inside.mean():.0%} of the rows lie between")
print(f"{low.formula_} and {high.formula_}")
