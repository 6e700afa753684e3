"""Weights that take a value for each level of a categorical column."""
