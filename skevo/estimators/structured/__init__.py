"""Searches with a template, required columns, categories or gaps: short plain ones, in turn."""
