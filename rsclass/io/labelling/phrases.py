"""Counts and lists as notes on labels word them."""

from collections.abc import Sequence
from typing import Any

_SHOWN = 8


def counted(count: int, noun: str) -> str:
    """``1 pixel``, ``1,200 pixels``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(items: Sequence[Any]) -> str:
    """The first few of ``items``."""
    return ", ".join(map(str, items[:_SHOWN])) + (", ..." if len(items) > _SHOWN else "")
