"""The plain annealing method on two polynomials, and what p0 and the cooling rate do to it.

Saves annealing_plain_method.png in the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np

from skevo import AnnealingMinimizer

BOUNDS = [(0, 31)]
PLAIN = {
    "temperature": 1,
    "cooling": 0.98,
    "steps": 100,
    "neighbors": "uniform",
    "p0": 0.0001,
    "polish": False,
    "reheat": False,
}
STUDIES = {"p0": [0.0001, 0.001, 0.005, 0.1], "cooling": [0.98, 0.9, 0.8]}


def quartic(x):
    return -0.1 * x[0] ** 4 - x[0] ** 2 + 0.2 * x[0] + 5


def cubic(x):
    return -2 * x[0] ** 3 + 4 * x[0] + 2


def maximize(function, seed=0, **settings):
    return AnnealingMinimizer(bounds=BOUNDS, random_state=seed, **settings).maximize(function)


def plot_walk(ax, name, value):
    settings = PLAIN | {name: value}
    history = maximize(quartic, **settings).history
    moves = np.mean([maximize(quartic, seed, **settings).naccept - 1 for seed in range(20)])
    ax.step(history.nfev, history.accepted, where="post", linewidth=0.8, label="walk")
    ax.step(history.nfev, history.best, where="post", linestyle="--", label="best so far")
    ax.set(title=f"{name} = {value}\n{moves:.1f} moves (mean of 20 runs)", xlabel="evaluations")
    ax.set_yscale("symlog")


for function in (quartic, cubic):
    for method, settings in (("plain", PLAIN), ("default", {})):
        result = maximize(function, **settings)
        print(f"{function.__name__:8}{method:8} x = {result.x[0]:.4f}, f = {result.fun:.5f}")

figure, axes = plt.subplots(2, 4, figsize=(13, 6.5), sharey=True, layout="constrained")
for row, (name, values) in zip(axes, STUDIES.items(), strict=True):
    row[0].set_ylabel("f(x)")
    for ax, value in zip(row, values, strict=False):
        plot_walk(ax, name, value)
axes[-1, -1].axis("off")
axes[-1, -1].legend(*axes[0, 0].get_legend_handles_labels(), loc="center")
figure.savefig("annealing_plain_method.png", dpi=120)
