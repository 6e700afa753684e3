"""The parameters of a model, as a problem to minimise."""
