"""Running a job's tasks on dask.distributed, which is imported only when a scheduler is named."""

from rsclass.cluster.connection import connected
from rsclass.cluster.dispatch import Cluster

__all__ = ["Cluster", "connected"]
