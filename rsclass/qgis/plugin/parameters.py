"""rsclass's options as Processing parameters, and their values as options again."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorLayer,
)

from .sources import Problem, copy_layer, raster_files, scene_options, text_of, vector_file

Described = dict[str, Any]  # a command or an option, as rsclass/qgis/algorithms.py gives it
Types = QgsProcessing.SourceType
SCENES = ("scene", "scenes", "dates")  # the options whose rasters `nodata` and `scene_crs` apply to
MASKS = ("aoi", "mask", "date_mask")  # those in whose rasters 0 is as good as nodata


class Sources(QgsProcessingParameterMultipleLayers):
    """Layers, or paths that QGIS cannot open, such as a product folder. rsclass checks them itself."""

    def checkValueIsAcceptable(self, value: Any, context: QgsProcessingContext | None = None) -> bool:
        return bool(value) or super().checkValueIsAcceptable(value, context)


def make_parameter(option: Described) -> QgsProcessingParameterDefinition:
    kind, name = option["kind"], option["name"]
    named = name, name.replace("_", " ").capitalize()
    usual = {"defaultValue": option.get("default"), "optional": not option.get("required")}
    if kind in ("raster", "layer") and option["many"]:
        parameter = Sources(*named, Types.TypeRaster if kind == "raster" else Types.TypeMapLayer, **usual)
    elif kind in ("file", "folder"):
        behavior = QgsProcessingParameterFile.Behavior
        parameter = QgsProcessingParameterFile(
            *named, behavior.File if kind == "file" else behavior.Folder, **usual
        )
    elif kind in ("integer", "number"):
        numbers = QgsProcessingParameterNumber.Type
        parameter = QgsProcessingParameterNumber(
            *named, numbers.Integer if kind == "integer" else numbers.Double, **usual
        )
    elif kind == "choice":
        parameter = QgsProcessingParameterEnum(*named, option["choices"], usesStaticStrings=True, **usual)
    else:
        parameter = {
            "raster": QgsProcessingParameterRasterLayer,
            "layer": QgsProcessingParameterMapLayer,
            "switch": QgsProcessingParameterBoolean,
            "text": QgsProcessingParameterString,
        }[kind](*named, **usual)
    parameter.setHelp(option["help"])
    if option["advanced"]:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter


def make_output(command: Described) -> QgsProcessingParameterDefinition:
    kind, named = command["output"], ("output", "Output")
    if kind == "folder":
        return QgsProcessingParameterFolderDestination(*named)
    if kind == "file":
        return QgsProcessingParameterFileDestination(*named, command["formats"])
    if kind == "raster":
        return QgsProcessingParameterRasterDestination(*named)
    shapes = Types.TypeVectorPoint if kind == "points" else Types.TypeVectorPolygon
    return QgsProcessingParameterVectorDestination(*named, shapes)


def read_output(
    algorithm: QgsProcessingAlgorithm, command: Described, values: dict, context: QgsProcessingContext
) -> str:
    is_layer = command["output"] not in ("folder", "file")
    read = algorithm.parameterAsOutputLayer if is_layer else algorithm.parameterAsFileOutput
    return read(values, "output", context)


def read_options(
    algorithm: QgsProcessingAlgorithm, command: Described, values: dict, context: QgsProcessingContext
) -> dict[str, Any]:
    """The options that differ from their defaults. A dialog fills in the rest, which would hide a config."""
    options: dict[str, Any] = {}
    known = {option["name"] for option in command["parameters"]}
    for option in command["parameters"]:
        name, kind = option["name"], option["kind"]
        given = _evaluated(values.get(name), context)
        if not given and not isinstance(given, (int, float)):
            continue
        if kind in ("raster", "layer"):
            options |= _read_sources(option, given, context, known)
            continue
        if kind == "switch":
            value = algorithm.parameterAsBoolean(values, name, context)
        elif isinstance(given, (int, float, list)) and kind != "text":
            value = given
        else:  # numbers too, since QGIS would take a mistyped one for its default
            value = [*map(str, given)] if isinstance(given, list) else text_of(given)
        if option.get("many") and isinstance(value, str):
            value = value.split(";")
        if name == "nodata" and name in options:
            if options[name] != algorithm.parameterAsDouble(values, name, context):
                raise Problem("Nodata differs from the scene's additional no data value. Clear one of them.")
            continue
        if value != option.get("default"):
            options[name] = value
    return options


def _evaluated(value: Any, context: QgsProcessingContext) -> Any:
    """A value without the wrappers that a dialog or a model puts round it."""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    elif isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        return value.value(context.expressionContext())[0]
    if isinstance(value, list):
        return [_evaluated(item, context) for item in value]
    return [value] if isinstance(value, QgsMapLayer) else value  # a layer without features counts as false


def _read_sources(
    option: Described, given: Any, context: QgsProcessingContext, known: set[str]
) -> dict[str, Any]:
    """The option's files, and those of the ``known`` options that say how their layers are read."""
    items, files = _flattened(given), []
    options: dict[str, Any] = {}
    for item in items:
        if isinstance(item, str):  # a dialog names a layer by its source, and it may have unsaved edits
            item = QgsProcessingUtils.mapLayerFromString(item, context, "|" in item) or item
        if isinstance(item, QgsVectorLayer):
            path, layer_name = vector_file(item)
            if layer_name and option["layer_option"] and len(items) == 1:
                options[option["layer_option"]] = layer_name
            elif layer_name:
                path = copy_layer(item)
            files.append(path)
        elif not isinstance(item, QgsMapLayer):
            files.append(str(item))
        elif option["name"] in SCENES:
            options = {key: value for key, value in scene_options(item).items() if key in known} | options
            # A command without the option only shows the scene.
            files += raster_files(item, (options if "nodata" in known else scene_options(item)).get("nodata"))
        else:
            files += raster_files(item, 0 if option["name"] in MASKS else None)
    return options | {option["name"]: files if option["many"] else files[0]}


def _flattened(value: Any) -> list[Any]:
    return [item for each in value for item in _flattened(each)] if isinstance(value, list) else [value]
