"""Evolutionary methods for scikit-learn and SciPy."""

from skevo.annealing import AnnealingMinimizer
from skevo.grid import ColorGridGA, GridResult

__all__ = ["AnnealingMinimizer", "ColorGridGA", "GridResult"]

__version__ = "0.1.0"
