"""Expressions as text, SymPy, LaTeX and code."""
