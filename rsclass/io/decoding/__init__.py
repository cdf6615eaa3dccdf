"""Files that are slow to decode, and so are decoded only once: JPEG 2000, and TIFFs of very large strips."""
