"""What a new process pays: importing, compiling, and the first fit."""

import os
import subprocess
import sys
import tempfile

from .common import Rows, seconds, shown

BASELINE = "import sklearn.base, sympy, numba"
FIRST_FIT = """
import numpy as np, skevo
X = np.random.default_rng(0).uniform(1, 5, (200, 3))
skevo.SymbolicRegressor(random_state=0).fit(X, X[:, 0] * X[:, 1] / X[:, 2])
"""


def rows() -> Rows:
    with tempfile.TemporaryDirectory() as cache:

        def run(code: str, repeats: int) -> str:
            command, environment = (
                [sys.executable, "-c", code],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            return shown(
                seconds(lambda: subprocess.run(command, env=environment, check=True), repeats)
            )

        yield "A new process", "Time"
        yield "Import scikit-learn, SymPy and Numba", run(BASELINE, 5)
        yield "Import `SymbolicRegressor`", run("from skevo import SymbolicRegressor", 5)
        yield "Import and fit a*b/c on 200 rows, the first time ever", run(FIRST_FIT, 1)
        yield "The same, afterwards", run(FIRST_FIT, 5)
