"""Benchmarks of skevo against its peers."""
