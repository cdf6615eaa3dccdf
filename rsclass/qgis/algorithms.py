"""The commands and their options as plain data, from which the plugin builds its Processing algorithms."""

from inspect import cleandoc
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from rsclass.jobs.commands import COMMANDS
from rsclass.options import IsPath, Options, hints

# The commands that become algorithms: the kind of their output and, for a file, its formats.
OUTPUTS = {
    "run": ("folder", ""),
    "train": ("file", "Model (*.npz)"),
    "classify": ("raster", ""),
    "suggest": ("polygons", ""),
    "sample": ("points", ""),
    "assess": ("folder", ""),
    "export": (
        "file",
        "GeoPackage (*.gpkg);;Shapefile (*.shp);;GeoJSON (*.geojson);;Map sheet (*.pdf);;Map sheet (*.png);;"
        "Google Earth (*.kmz);;QGIS style (*.qml);;Table of areas (*.csv)",
    ),
    "composite": ("raster", ""),
    "mosaic": ("raster", ""),
    "change": ("folder", ""),
}
# The files in a folder that later steps of a model may take.
RESULTS = {"run": ("map", "model", "report"), "change": ("map", "report"), "assess": ("report",)}
# An option says only that it takes a path. These are picked otherwise than as a plain file.
PATHS = {
    **dict.fromkeys(("scene", "scenes", "dates", "stack", "map", "maps", "before", "after"), "raster"),
    **dict.fromkeys(("labels", "reference", "aoi", "mask", "date_mask"), "layer"),
    **dict.fromkeys(("zones", "corrections", "add_to"), "layer"),
    **dict.fromkeys(("against", "assessment"), "folder"),
}
# The options that may name the layer of a file, of which a command has the first that it knows.
LAYER_OPTIONS = {
    "labels": ("layer",),
    "reference": ("reference_layer", "layer"),
    "zones": ("zone_layer",),
    "corrections": ("corrections_layer",),
}
# Optional, but not hidden among the advanced parameters.
PROMINENT = ("scene", "labels", "field", "count", "title", "author", "client", "overwrite")


def describe_algorithms() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "title": f"{name.capitalize()}: {_lower_first(command.summary).removesuffix('.')}",
            "help": cleandoc(command.options.__doc__ or "").replace("\b\n", ""),
            "parameters": _parameters(command.options),
            "output": OUTPUTS[name][0],
            "formats": OUTPUTS[name][1],
            "results": RESULTS.get(name, ()),
        }
        for name, command in COMMANDS.items()
        if name in OUTPUTS
    ]


def _lower_first(text: str) -> str:
    return text[0].lower() + text[1:]


def _parameters(options: type[Options]) -> list[dict[str, Any]]:
    fields = {name: field for section in options.by_heading().values() for name, field in section.items()}
    del fields["output"]
    described = [
        {
            "name": name,
            "help": field.description,
            "required": field.is_required(),
            "advanced": not field.is_required() and name not in PROMINENT,
            "default": None if field.is_required() or field.default == () else field.default,
            "many": get_origin(field.annotation) is tuple,
            "layer_option": next((each for each in LAYER_OPTIONS.get(name, ()) if each in fields), None),
            **_kind(name, field),
        }
        for name, field in fields.items()
    ]
    config = {"name": "config", "help": "Read options from this TOML file.", "kind": "file", "advanced": True}
    return [*sorted(described, key=lambda each: (not each["required"], each["name"] == "overwrite")), config]


def _kind(name: str, field: FieldInfo) -> dict[str, Any]:
    """Whatever has no widget of its own is text, which the option's class converts and checks."""
    many = get_origin(field.annotation) is tuple
    if IsPath in field.metadata or hints(field)["cli"].get("metavar") == "PATH":
        return {"kind": PATHS.get(name, "layer" if many else "file")}
    types = _types(field.annotation)
    if many or len(types) > 1:
        return {"kind": "text"}
    if get_origin(types[0]) is Literal:
        return {"kind": "choice", "choices": get_args(types[0])}
    return {"kind": {bool: "switch", int: "integer", float: "number"}.get(types[0], "text")}


def _types(annotation: Any) -> list[Any]:
    """The members of a union, apart from None."""
    if get_origin(annotation) is Annotated:
        return _types(get_args(annotation)[0])
    if get_origin(annotation) in (None, Literal):
        return [] if annotation is NoneType else [annotation]
    return [each for member in get_args(annotation) for each in _types(member)]
