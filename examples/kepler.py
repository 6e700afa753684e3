"""Find Kepler's third law from the six planets that he knew, with their modern orbits."""

import numpy as np

from skevo import SymbolicRegressor

# The semi-major axis in astronomical units, and the period in days.
PLANETS = {
    "Mercury": (0.387, 87.97),
    "Venus": (0.723, 224.70),
    "Earth": (1.000, 365.26),
    "Mars": (1.524, 686.98),
    "Jupiter": (5.203, 4332.59),
    "Saturn": (9.537, 10759.22),
}
URANUS_AXIS = 19.19

orbits = np.array(list(PLANETS.values()))
model = SymbolicRegressor(random_state=0).fit(orbits[:, :1], orbits[:, 1])

print("The best formula of each size, where x0 is the orbit's semi-major axis:")
print(model.pareto_front_)
print(f"\nperiod in days = {model.formula_}")
print(f"So Uranus should take {model.predict([[URANUS_AXIS]])[0] / 365.25:.0f} years; it takes 84.")
