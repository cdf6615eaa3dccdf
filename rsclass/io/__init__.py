"""File plumbing: GDAL's settings, CSV and vector files, and writing results safely."""
