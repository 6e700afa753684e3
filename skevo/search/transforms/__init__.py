"""Easier problems with the same answer: another target, other variables, fewer columns."""
