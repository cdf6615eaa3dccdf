"""A second name for `rsclass.inspect`."""

from rsclass.jobs.inspect import inspect

__all__ = ["inspect"]
