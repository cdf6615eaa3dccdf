"""Which attribute of a label file holds the class."""

import re

import geopandas as gpd

from rsclass.errors import InputError
from rsclass.io.csv_input import column_key
from rsclass.io.labelling.class_names import class_value

_CLASS_LIKE = re.compile(r"class|klasse|clase|label|cover|landuse|lulc|categor")
# Counters, measures, and what KML gives every placemark.
_BOOKKEEPING = re.compile(
    r"(ogc|object|f|g)?id|(shape)?(area|leng(th)?)|perimeter|tessellate|extrude|visibility|altitudemode|draworder"
)
_EXAMPLES = 3


def class_field(frame: gpd.GeoDataFrame, field: str | None, name: str) -> str:
    """The column that ``field`` names in any case or, without one, the only evident class field."""
    columns = [column for column in frame.columns if column != frame.geometry.name]
    if field in columns:
        return str(field)
    if field is None:
        matches = _evident(frame, columns)
    else:
        # A shapefile keeps only the first ten characters of a name.
        spellings = (column_key(field), column_key(field[:10]))
        matches = [column for column in columns if column_key(str(column)) in spellings]
    if len(matches) == 1:
        return matches[0]
    fault = "no single evident class field" if field is None else f"no field '{field}'"
    if not columns:
        raise InputError(f"{name} has no attributes. Add a class field, or check that the file is complete.")
    raise InputError(f"{name} has {fault}. Choose one with --field: {field_examples(frame)}.")


def field_examples(frame: gpd.GeoDataFrame) -> str:
    """Each field with some of its values, such as ``class (forest, water)``."""
    listed = []
    for column in frame.columns.drop(frame.geometry.name)[:30]:
        values = frame[column].dropna().head(1000).astype(str).unique()
        examples = [" ".join(value.split())[:24] for value in values[:_EXAMPLES]]
        listed.append(f"{column} ({', '.join(examples + ['...'] * (len(values) > _EXAMPLES)) or 'empty'})")
    return "; ".join(listed)


def _evident(frame: gpd.GeoDataFrame, columns: list[str]) -> list[str]:
    keys = {column: column_key(str(column)) for column in columns if frame[column].notna().any()}
    if class_like := [column for column, key in keys.items() if _CLASS_LIKE.search(key)]:
        return [column for column in class_like if keys[column] == "class"] or class_like
    rest = [column for column, key in keys.items() if not _BOOKKEEPING.fullmatch(key)]
    if len(rest) != 1:
        return []
    # Values that never repeat are more likely the features' names than their classes.
    values = [value for value in map(class_value, frame[rest[0]].dropna()) if value is not None]
    return rest if len(set(values)) < len(values) else []
