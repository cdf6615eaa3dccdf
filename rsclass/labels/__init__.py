"""Labels: reading them, and turning them into samples of a scene."""
