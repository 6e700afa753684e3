"""Colour grids: a genetic algorithm that groups or scatters equal colours."""

from skevo.grid.estimator import ColorGridGA
from skevo.grid.result import GridResult

__all__ = ["ColorGridGA", "GridResult"]
