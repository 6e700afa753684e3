"""What a formula may be: its operators and size, monotonicity, poles and units."""
