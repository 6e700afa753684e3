import itertools

import pytest


@pytest.fixture(scope="session")
def recount():
    """The slow, obvious count of a grid's equal pairs, and of all its pairs."""

    def count(grid, neighbors=8):
        cells = {(r, c): label for r, row in enumerate(grid) for c, label in enumerate(row)}
        steps = [(0, 1), (1, 0), (1, 1), (1, -1)][: neighbors // 2]
        pairs = [
            (label, cells.get((row + down, column + right)))
            for ((row, column), label), (down, right) in itertools.product(cells.items(), steps)
        ]
        equal = [a == b for a, b in pairs if a is not None and b is not None]
        return sum(equal), len(equal)

    return count
