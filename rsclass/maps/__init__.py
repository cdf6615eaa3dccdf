"""Class maps: reading and writing them, their areas, and their other forms."""
