"""The parts of a scene: finding its files, naming, aligning, masking and calibrating its bands."""
