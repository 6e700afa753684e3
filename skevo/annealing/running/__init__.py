"""Carrying out a search: to its end, or a batch at a time with pauses between."""
