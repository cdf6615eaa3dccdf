"""Turning a job into a Python function, whose signature and docstring show each of its options."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, cleandoc, unwrap
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from rsclass.io.inputs import tracking_inputs
from rsclass.jobs.config import parse_with_config
from rsclass.options import Group, hints, option

R = TypeVar("R")
_CONFIG = option(
    None, "A TOML file of options. Arguments given here take precedence.", python="str | PathLike[str]"
)


class _TypeName(str):
    """An annotation that ``help()`` shows without quotes. Importing the types themselves would be slow."""

    __repr__ = str.__str__


def job_function(
    options: type[Group], *positional: str
) -> Callable[[Callable[[Group], R]], Callable[..., R]]:
    """Make a function of keywords from ``job(options)``. The options ``positional`` need no keyword.

    ``rsclass/__init__.pyi`` has the same signatures for editors; ``docs/make_reference.py`` writes it.
    """

    def decorate(job: Callable[[Group], R]) -> Callable[..., R]:
        @wraps(job)
        def function(*arguments: Any, **keywords: Any) -> R:
            if len(arguments) > len(positional) or keywords.keys() & positional[: len(arguments)]:
                signature.bind_partial(*arguments, **keywords)  # raises Python's own TypeError
            given = dict(zip(positional, arguments, strict=False)) | keywords
            given = {
                name: value for name, value in given.items() if value is not None or name not in positional
            }
            with tracking_inputs():
                return job(parse_with_config(options, given.pop("config", None), given))

        fields = {name: options.model_fields[name] for name in positional}
        for section in (*options.by_heading().values(), {"config": _CONFIG}):
            fields |= section
        optional = not fields[positional[0]].is_required()
        parameters = [_parameter(name, field, name in positional, optional) for name, field in fields.items()]
        signature = Signature(parameters, return_annotation=_TypeName(job.__annotations__["return"].__name__))
        described = [
            f"{each.name} : {each.annotation}\n    {fields[each.name].description}" for each in parameters
        ]
        text, mark, rest = cleandoc(job.__doc__ or "").partition("\n\nExamples\n")
        function.__doc__ = "\n".join([text, "", "Parameters", "----------", *described]) + mark + rest
        function.__signature__, function.__annotations__ = signature, {}  # type: ignore[attr-defined]
        return function

    return decorate


def parsed(function: Callable[..., R]) -> Callable[[Any], R]:
    """The job behind a `job_function`, for options that have been parsed already."""
    return unwrap(function)


def _parameter(name: str, field: FieldInfo, positional: bool, optional: bool) -> Parameter:
    """If ``optional``, a config often gives the positional options, so none is shown as required."""
    type_name = hints(field)["python"] or _type_name(field.annotation)
    default = (None if optional else Parameter.empty) if field.is_required() else field.default
    if positional and default == ():
        default = None
    if default is None and not type_name.endswith("None"):
        type_name += " | None"
    kind = Parameter.POSITIONAL_OR_KEYWORD if positional else Parameter.KEYWORD_ONLY
    return Parameter(name, kind, default=default, annotation=_TypeName(type_name))


def _type_name(annotation: Any) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(inner[0])
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, inner))}]"
    if origin in (Union, UnionType):
        return " | ".join(map(_type_name, inner))
    if origin is tuple:
        return f"{_type_name(inner[0])} | Sequence[{_type_name(inner[0])}]"
    return {Any: "Source", NoneType: "None"}.get(annotation) or annotation.__name__
