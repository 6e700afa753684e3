"""One growth curve for five orange trees, whose trunks were each measured seven times.

The measurements are R's data set Orange, which R credits to Draper and Smith, Applied Regression
Analysis. Saves orange_trees.png in the current folder.
"""

import pandas as pd

from skevo import FormulaFitDisplay, SymbolicRegressor

DAYS = [118, 484, 664, 1004, 1231, 1372, 1582]
CIRCUMFERENCES = {  # in millimetres
    "tree 1": [30, 58, 87, 115, 120, 142, 145],
    "tree 2": [33, 69, 111, 156, 172, 203, 203],
    "tree 3": [30, 51, 75, 108, 115, 139, 140],
    "tree 4": [32, 62, 112, 167, 179, 209, 214],
    "tree 5": [30, 49, 81, 125, 142, 174, 177],
}
rows = pd.DataFrame({"age": DAYS, **CIRCUMFERENCES}).melt("age", None, "tree", "circumference")
X, y = rows[["age", "tree"]], rows["circumference"]

model = SymbolicRegressor(random_state=0).fit(X, y)
print(model.summary())
print("\nFor the second tree:", model.formula_.at({"tree": "tree 2"}))
FormulaFitDisplay.from_estimator(model, X, y).figure_.savefig("orange_trees.png", dpi=150)
