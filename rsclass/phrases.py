"""Words that messages, tables and pages share."""

from collections.abc import Iterable

MAPPED_AREA = "mapped area, not corrected for error"


def counted(count: int, noun: str) -> str:
    """``1 pixel``, ``1,200 pixels``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Items with commas, cut short if they are many."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def listed(names: Iterable[object], most: int = 12) -> str:
    """``listing`` with each name in quotes."""
    return listing((f"'{name}'" for name in names), most)
