"""Lay out a 96-well plate: controls pinned, corners unused, no replicates side by side."""

from collections import Counter

from skevo import ColorGridGA

corners = {(row, column): None for row in (0, 7) for column in (0, 11)}
positive = dict.fromkeys([(1, 0), (4, 0), (3, 11), (6, 11)], "Positive")
negative = dict.fromkeys([(3, 0), (6, 0), (1, 11), (4, 11)], "Negative")
controls = positive | negative
counts = {f"Drug {number}": 12 for number in range(1, 8)} | Counter(controls.values())

# A random start gives a randomised plate; the constructed start would give a regular pattern.
ga = ColorGridGA(shape=(8, 12), goal="scatter", init="random", random_state=0)
plate = ga.arrange(counts, fixed=corners | controls)
print(f"{plate.equal_pairs} of {plate.total_pairs} neighbouring wells hold the same treatment")

ax = plate.plot()
ax.set_title("96-well plate, pinned controls ringed")
rows, columns = zip(*controls, strict=True)
ax.scatter(columns, rows, s=1050, facecolors="none", edgecolors="black", linewidths=1.5)
ax.figure.savefig("grid_96_well_plate.png", dpi=150, bbox_inches="tight")
