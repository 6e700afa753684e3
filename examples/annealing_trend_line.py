"""A trend line through a yearly share of one-person households. The figures are made up.

Saves annealing_trend_line.png in the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np

from skevo import AnnealingMinimizer

years = np.arange(2000, 2025)
share = 22 + 0.45 * (years - 2000) + np.random.default_rng(0).normal(0, 0.4, len(years))
share[-3] -= 9  # One misprinted year, which drags a least-squares line down.
X = years[:, None]

figure, ax = plt.subplots(layout="constrained")
ax.plot(years, share, "o", color="gray", label="made-up data")
for loss in ("squared_error", "absolute_error"):
    trend = AnnealingMinimizer(loss=loss, random_state=0).fit(X, share)
    slope, _ = trend.params_
    print(f"{loss:15} {slope:.3f} points a year, {trend.predict([[2030]])[0]:.1f}% in 2030")
    ax.plot(years, trend.predict(X), label=f"{loss}: {slope:.2f} points a year")

ax.set(xlabel="year", ylabel="one-person households (%)")
ax.legend()
figure.savefig("annealing_trend_line.png", dpi=120)
