"""Thousands of small terms, and which of them would improve a fit most."""
