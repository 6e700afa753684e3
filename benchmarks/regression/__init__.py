"""The symbolic regression benchmark: run `python -m benchmarks.regression --help`."""
