"""Fit a textbook formula, let the search improve on it, and save the result. The data are made up.

Saves decay.json in the current folder.
"""

from pathlib import Path

import numpy as np

from skevo import FormulaTree, SymbolicRegressor

GUESS = "a*exp(-b*x0)"

X = np.linspace(0, 8, 120)[:, None]
background = 0.37  # which the guess lacks
y = 3.1 * np.exp(-0.83 * X[:, 0]) + background + np.random.default_rng(0).normal(0, 0.02, len(X))

textbook = FormulaTree.parse(GUESS, ["x0"]).fit(X, y)
model = SymbolicRegressor(guesses=[GUESS], max_iter=8, random_state=0).fit(X, y)

# The errors take each shape as given: the guess's are small although its shape is wrong.
for label, formula in (("The guess", textbook), ("The search", model.formula_)):
    print(f"{label}: {formula.to_strw()}, with a mean squared error of {formula.loss:.2g}")
    for i, (weight, error) in enumerate(zip(formula.weights, formula.standard_errors, strict=True)):
        print(f"  w[{i}] = {weight:.3f} +- {error:.3f}")

file = Path("decay.json")
file.write_text(model.formula_.to_json())
(value,), (deviation,) = FormulaTree.from_json(file.read_text()).predict([2.0], return_std=True)
print(f"At 2, the saved formula gives {value:.3f} +- {deviation:.3f}")
