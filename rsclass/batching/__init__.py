"""One model applied to many scenes."""

from rsclass.batching.job import batch
from rsclass.batching.summary import Batch, Outcome

__all__ = ["Batch", "Outcome", "batch"]
