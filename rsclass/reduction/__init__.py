"""Choosing the training samples that are likely to become support vectors."""

import lazy_loader

# Imported on first use: the classes need scikit-learn, and the solver must start without it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
