"""Formulas for classes and counts, beside other models."""
