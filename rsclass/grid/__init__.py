"""Geometry: grids and tiles, and laying rasters and shapes on a grid."""
