"""Expressions as text, SymPy and LaTeX."""
