"""What a formula is: its tree, normal form, text, SymPy and saved forms. Knows no search."""
