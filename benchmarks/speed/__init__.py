"""rsclass beside its peers, on the same cores in one run. ``python -m benchmarks.speed [PART...]``."""
