"""Land-cover maps from training polygons: the exact SVM, with an honest accuracy figure."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use: scikit-learn and geopandas take longer to load than a small scene to classify.
_HOMES = {
    "Model": "model",
    "MultiseedSVC": "estimators",
    "RsclassError": "errors",
    "assess": "assessment",
    "batch": "batching",
    "classify": "mapping",
    "compare": "comparison",
    "export": "exporting",
    "extract_samples": "io.extraction",
    "inspect": "inspection",
    "load_model": "model",
    "mosaic": "mosaicking",
    "run": "workflow",
    "sample": "sampling",
    "save_report": "report.client",
    "train": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("demo", "reduction"):
        return import_module(f"rsclass.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rsclass' has no attribute {name!r}")
    return getattr(import_module(f"rsclass.{_HOMES[name]}"), name)
