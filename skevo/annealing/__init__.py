"""Simulated annealing behind SciPy's and scikit-learn's interfaces."""

from skevo.annealing.minimizer import AnnealingMinimizer

__all__ = ["AnnealingMinimizer"]
