"""What an expression is: operators, tree, normal form, rewrites, compiling. Knows no data."""
