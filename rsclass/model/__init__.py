"""Models: what they hold, their file, and how they are described."""

from rsclass.model.file import load_model
from rsclass.model.trained import Model, Parameters, Provenance

__all__ = ["Model", "Parameters", "Provenance", "load_model"]
