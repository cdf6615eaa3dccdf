"""Files: the only users of rasterio and geopandas."""
