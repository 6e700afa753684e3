"""Evolutionary methods for scikit-learn and SciPy."""

__version__ = "0.1.0"
