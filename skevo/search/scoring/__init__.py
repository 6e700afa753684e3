"""How good a formula is, how it could be plainer, and which formulas are kept."""
