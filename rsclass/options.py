"""How options are declared and checked."""

from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, ValuesView
from difflib import get_close_matches
from inspect import get_annotations
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from rsclass.errors import InputError

T = TypeVar("T")
Group = TypeVar("Group", bound="Options")


class IsPath:
    """Marks an option that names files. In a config, they are relative to the config's folder."""


def _listed(value: Any) -> Any:
    several = isinstance(value, list | tuple | set | Iterator | ValuesView | KeysView)
    return list(value) if several else [value]


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]  # repeatable; one value stands for a list of one
Source = Annotated[Any, IsPath]  # a path or URL or, from Python, an open dataset or a GeoDataFrame
Sources = Annotated[Many[Any], IsPath]


def option(
    default: Any, description: str, *, cli: Mapping[str, Any] | None = None, python: str = "", **limits: Any
) -> Any:
    """Declare an option.

    ``limits`` are pydantic's (``gt``, ``le``...). ``cli`` holds arguments of ``click.Option``, and
    ``flags`` where they differ from the option's name. ``python`` is the type that Python callers see, where
    it does not follow from the annotation.
    """
    return Field(
        default,
        description=description,
        json_schema_extra={"cli": dict(cli or {}), "python": python},
        **limits,
    )


def output_option(default: Any, description: str) -> Any:
    return option(default, description, cli={"flags": ["-o", "--output"]}, python="str | PathLike[str]")


def hints(field: FieldInfo) -> dict[str, Any]:
    """What `option` was given as ``cli`` and ``python``."""
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {"cli": {}, "python": ""}


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    """Raise for the first key that is not an option, suggesting the nearest that is."""
    spellings = {name.lower(): name for name in known}
    for key in keys:
        if key not in spellings.values():
            nearest = get_close_matches(key.lower(), spellings, n=1, cutoff=0.5)
            hint = f"Did you mean '{spellings[nearest[0]]}'?" if nearest else "See docs/reference.md."
            raise InputError(f"Unknown option '{key}'. {hint}")


class Options(BaseModel):
    """A group of options. Groups combine by inheritance, and ``heading`` is their title in ``--help``."""

    heading: ClassVar[str] = "Inputs and outputs"
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @field_validator("*", mode="wrap")
    @classmethod
    def _true_is_no_number(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        checked = validate(value)
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise ValueError("it takes a value, not true or false")
        return checked

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check ``values``; the first fault becomes one short message."""
        refuse_unknown(values, cls.model_fields)
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
            if not fault["loc"]:
                raise InputError(f"{reason}.") from None
            name = fault["loc"][0]
            if fault["type"] == "missing" and len(fault["loc"]) == 1:
                raise InputError(f"'{name}' is required: {cls.model_fields[str(name)].description}") from None
            raise InputError(f"Option '{name}' cannot be {fault['input']!r}: {reason}.") from None

    @classmethod
    def by_heading(cls) -> dict[str, dict[str, FieldInfo]]:
        """The options under the heading of the group that declares them, in the order of inheritance."""
        sections: dict[str, dict[str, FieldInfo]] = {Options.heading: {}}
        remaining = dict(cls.model_fields)
        for group in cls.__mro__:
            for name in filter(remaining.__contains__, get_annotations(group)):
                heading = vars(group).get("heading", Options.heading)
                sections.setdefault(heading, {})[name] = remaining.pop(name)
        return sections

    def only(self, group: type[Group], **changes: Any) -> Group:
        """These options as a ``group`` that they include, with ``changes``. Nothing is checked again."""
        return group.model_construct(**self.part(group) | changes)

    def part(self, group: type["Options"]) -> dict[str, Any]:
        """The options of ``group`` that were given here, as keyword arguments."""
        return {name: getattr(self, name) for name in group.model_fields if name in self.model_fields_set}


class ThreadOptions(Options):
    heading = "Running"

    threads: int | None = option(None, "Threads to use. Default: every core.", ge=1, le=1024)


class SeedOptions(Options):
    heading = "Running"

    seed: int = option(0, "Seed of every random choice.", ge=0, lt=2**32)


class WriteOptions(Options):
    overwrite: bool = option(False, "Replace results that already exist.")


class OutputOptions(WriteOptions):
    output: Source = output_option(..., "Where to write.")
