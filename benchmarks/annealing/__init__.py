"""AnnealingMinimizer beside SciPy's global optimisers and CMA-ES."""
