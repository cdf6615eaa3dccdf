"""The steps between a label file and samples."""
