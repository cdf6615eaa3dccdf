"""Scenes: their bands, fill and masks, and the features that are computed from them."""
