"""Formulas to start from, found without evolution."""
