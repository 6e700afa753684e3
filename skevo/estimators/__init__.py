"""The symbolic estimators: validate, run the search, and hand over its results."""
