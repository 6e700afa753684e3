"""Fitting a program's weights to a table: losses, distinct rows and the last fit."""
