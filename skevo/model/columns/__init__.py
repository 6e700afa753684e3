"""Columns that are not plain numbers: labels, dates and gaps."""
