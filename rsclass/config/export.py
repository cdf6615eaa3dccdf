"""Options for exporting a map."""

from rsclass.config.base import OutputOptions, Source, ThreadOptions, WriteOptions, option


class ExportOptions(WriteOptions, ThreadOptions):
    zones: Source = option(None, "For a CSV: polygons, such as districts, to give the areas of.")
    zone_field: str | None = option(
        None, "The attribute that names the zones.", cli={"flags": ["--zone-field", "--field"]}
    )
    zone_layer: str | None = option(
        None, "The layer of zones, in a file of several.", cli={"flags": ["--zone-layer", "--layer"]}
    )
    title: str | None = option(None, "For a PNG, PDF or KMZ: the title.", max_length=300)
    dpi: int = option(200, "For a PNG or PDF: dots per inch.", ge=50, le=600)


class ExportJob(OutputOptions, ExportOptions):
    map: Source = option(..., "The map to export.")
