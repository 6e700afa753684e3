"""The search for formulas: the population, its moves, the islands and the final choice."""
