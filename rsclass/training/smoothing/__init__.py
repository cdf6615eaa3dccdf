"""The edge-aware vote among neighbouring labels: its arithmetic, its guide, and the choice of its reach."""
