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


def fields_read(label_fields: Iterable[tuple[str, str]]) -> list[str]:
    """A sentence for each label file and the field that gave its classes."""
    return [f"The classes of {file} are read from its field '{field}'." for file, field in label_fields]
