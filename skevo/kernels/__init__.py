"""Compiled numerics on plain arrays. Nothing here knows what a formula or a search is."""
