"""Annealing of orderings, and of states that a user's function moves."""
