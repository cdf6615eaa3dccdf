"""How options are declared and checked."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from rsclass.errors import InputError

T = TypeVar("T")


class IsPath:
    """Marks an option that names files. In a config, they are relative to the config's folder."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]  # repeatable; one value stands for a list of one
Source = Annotated[Any, IsPath]  # a path or URL or, from Python, an open dataset or a GeoDataFrame
Sources = Annotated[Many[Any], IsPath]


def option(default: Any, description: str, *, cli: Mapping[str, Any] | None = None, **limits: Any) -> Any:
    """Declare an option.

    ``limits`` are pydantic's (``gt``, ``le``...). ``cli`` holds arguments of ``click.Option``, and
    ``flags`` where they differ from the option's name.
    """
    return Field(default, description=description, json_schema_extra=dict(cli or {}), **limits)


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    """Raise for the first key that is not an option, suggesting the nearest that is."""
    spellings = {name.lower(): name for name in known}
    for key in keys:
        if key not in spellings.values():
            nearest = get_close_matches(key.lower(), spellings, n=1, cutoff=0.5)
            hint = f"Did you mean '{spellings[nearest[0]]}'?" if nearest else "See docs/reference.md."
            raise InputError(f"Unknown option '{key}'. {hint}")


class Options(BaseModel):
    """A group of options. Groups combine by inheritance."""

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

    def part(self, group: type["Options"]) -> dict[str, Any]:
        """The options of ``group`` that were given here, as keyword arguments."""
        return {name: getattr(self, name) for name in group.model_fields if name in self.model_fields_set}


class ThreadOptions(Options):
    threads: int | None = option(None, "Threads to use. Default: every core.", ge=1, le=1024)


class SeedOptions(Options):
    seed: int = option(0, "Seed of every random choice.", ge=0, lt=2**32)


class WriteOptions(Options):
    overwrite: bool = option(False, "Replace results that already exist.")


class OutputOptions(WriteOptions):
    output: Source = option(..., "Where to write (-o).", cli={"flags": ["-o", "--output"]})
