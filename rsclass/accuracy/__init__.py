"""How good a map is: on held-out polygons, on reference data, or from a probability sample."""
