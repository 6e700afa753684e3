"""Simulated annealing behind SciPy's and scikit-learn's interfaces."""

from skevo.annealing.minimizer import AnnealingMinimizer
from skevo.annealing.running.run import AnnealingRun

__all__ = ["AnnealingMinimizer", "AnnealingRun"]
