"""Where to label next: squares that cover the scene, its rare classes and what is new to the model."""
