"""Imagery as it is delivered: sensors, product folders, headers and calibration."""
