"""``run --against``: what a run changed since an earlier result."""
