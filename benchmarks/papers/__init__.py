"""The two papers' experiments, with our figures beside the printed ones. See docs/reproduction.md."""
