"""Choosing the training samples that are likely to become support vectors."""

from importlib import import_module
from typing import Any

__all__ = ["MultiseedReducer", "NearestEnemyReducer", "PCAReducer", "RandomReducer"]


def __getattr__(name: str) -> Any:
    # Imported on first use: the classes need scikit-learn, and the solver must start without it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("rsclass.reduction.reducers"), name)
