"""What users hold: a fitted formula, collections of them, and their saved form."""
