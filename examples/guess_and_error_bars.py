"""Weigh a guess against its rivals, and save the winner. The data are made up.

Saves decay.json in the current folder.
"""

from pathlib import Path

import numpy as np

from skevo import FormulaTree, SymbolicRegressor

GUESS = "a*exp(-b*x0)"

X = np.linspace(0, 8, 120)[:, None]
background = 0.37  # which the guess lacks
y = 3.1 * np.exp(-0.83 * X[:, 0]) + background + np.random.default_rng(0).normal(0, 0.02, len(X))

model = SymbolicRegressor(guesses=[GUESS], max_iter=8, random_state=0).fit(X, y)
print(model.summary())  # The guess is the last of the rivals.

file = Path("decay.json")
file.write_text(model.formula_.to_json())
(value,), (deviation,) = FormulaTree.from_json(file.read_text()).predict([2.0], return_std=True)
print(f"At 2, the saved formula gives {value:.3f} +- {deviation:.3f}")
