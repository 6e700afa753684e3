"""Local descents, each from a point to the bottom of its basin."""
