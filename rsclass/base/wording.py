"""Words that messages, tables and pages share."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from types import MappingProxyType

from rsclass.base.shared_state import job_value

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


_as_flags: ContextVar[bool] = ContextVar("as_flags", default=False)
_renamed: ContextVar[Mapping[str, str]] = ContextVar("renamed", default=MappingProxyType({}))


def flag(name: str, value: object = None) -> str:
    """An option as the caller would type it: a keyword in Python, and a flag on the command line.

    Examples
    --------
    >>> flag("class_weight", "balanced")
    "class_weight='balanced'"
    >>> with command_line_flags():
    ...     flag("class_weight", "balanced")
    '--class-weight balanced'
    """
    name = _renamed.get().get(name, name)
    if not uses_flags():
        return f"{name}=" if value is None else f"{name}={value!r}"
    typed = f"--{name.replace('_', '-')}"
    if value is False:
        return f"--no-{typed[2:]}"
    return typed if value in (None, True) else f"{typed} {value}"


def uses_flags() -> bool:
    return _as_flags.get()


def command_line_flags(on: bool = True) -> AbstractContextManager[None]:
    """Inside this block, messages name options as the command line does."""
    return job_value(_as_flags, on)


def renamed_options(**names: str) -> AbstractContextManager[None]:
    """Inside this block, messages call these options by other names."""
    return job_value(_renamed, names)
