"""Group four colours on an 8 x 8 grid, by the plain genetic algorithm and by the default."""

import matplotlib.pyplot as plt
from sklearn.base import clone

from skevo import ColorGridGA

counts = {"red": 17, "yellow": 18, "green": 13, "blue": 16}

plain_ga = ColorGridGA(init="random", local_search=False, max_iter=1000, random_state=0)
shuffled = clone(plain_ga).set_params(population_size=1, max_iter=1).arrange(counts)
plain = plain_ga.arrange(counts)
default = ColorGridGA(random_state=0).arrange(counts)
print(default)

figure, axes = plt.subplots(1, 4, figsize=(12, 3.1), width_ratios=[2, 2, 2, 3], layout="compressed")
grids = {"Before": shuffled, "Plain algorithm": plain, "Default": default}
for ax, (name, result) in zip(axes, grids.items(), strict=False):
    result.plot(ax).set_title(f"{name}: {result.fitness:.3f}")

curves = axes[-1]
default.plot_history(curves, label="Default")
plain.plot_history(curves, label="Plain algorithm")
curves.set(xscale="log", title="Fitness")
curves.legend(frameon=False)
figure.savefig("grid_before_and_after.png", dpi=150, bbox_inches="tight")
