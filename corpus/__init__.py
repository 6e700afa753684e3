"""The formulas that the search's prior is estimated from."""
