"""A GeoPackage is a database of many layers, and a result replaces only its own."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from rsclass.errors import OutputError
from rsclass.io.own_styles import is_own_style
from rsclass.io.stored_styles import TABLE, store_style, stored_styles
from rsclass.io.workspaces import unwritable


def has_other_tables(old: Path, new: Path) -> bool:
    """Whether ``old`` is a GeoPackage with a layer, raster, table or user's style that ``new`` lacks."""
    tables = _tables(old)
    return bool(tables and tables.keys() - _tables(new).keys())


def keep_other_layers(old: Path, new: Path) -> None:
    """Make ``new``, which is about to replace ``old``, a copy of ``old`` with the new layers written in."""
    if not has_other_tables(old, new):
        return
    theirs, ours = _tables(old), _tables(new)
    if not ours:
        raise OutputError(f"{old} is a GeoPackage, whose layers would be lost. Choose another output.")
    for name in theirs.keys() & ours.keys():
        if len(theirs[name] & ours[name]) < min(2, len(ours[name])):
            raise OutputError(f"{old} has a layer '{name}' that holds other data. Choose another output.")
    merged = new.with_name(f"merged-{new.name[-100:]}")
    try:
        # Not a copy of the file: QGIS keeps its latest edits in the -wal file beside it.
        with closing(sqlite3.connect(old)) as source, closing(sqlite3.connect(merged)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        complete = _copy_layers(new, merged) and _tables(merged).keys() >= theirs.keys()
        for layer, style in stored_styles(new):
            store_style(merged, layer, style)
    except sqlite3.Error as error:
        raise unwritable(old, error) from None
    if not complete:
        raise unwritable(old, "GDAL could not add the layer")
    os.replace(merged, new)


def _copy_layers(source: Path, target: Path) -> bool:
    """Whether every feature arrived. Layers of the same names are replaced."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    from rsclass.io.vector_writer import quiet_pyogrio

    try:
        with quiet_pyogrio:
            for layer, kind in pyogrio.list_layers(source):
                if layer == TABLE:
                    continue
                about = pyogrio.read_info(source, layer)["layer_metadata"] or {}
                features = pyogrio.read_dataframe(source, layer=layer)
                options = {"DESCRIPTION": about.get("DESCRIPTION", ""), "OVERWRITE": "YES"}
                pyogrio.write_dataframe(features, target, layer, geometry_type=kind, layer_options=options)
                if pyogrio.read_info(target, layer, force_feature_count=True)["features"] != len(features):
                    return False
    except (DataSourceError, DataLayerError):
        return False
    return True


def _tables(path: Path) -> dict[str, set[str]]:
    """The attribute names of each table of a GeoPackage. Any other file has no tables.

    The table of styles counts only if a user has saved one in it.
    """
    if path.suffix.lower() != ".gpkg" or not os.path.isfile(path):
        return {}
    with path.open("rb") as file:
        if file.read(15) != b"SQLite format 3":
            return {}
    # QGIS keeps projects and styles in tables that gpkg_contents does not list.
    query = """
        SELECT lower(t.name), lower(c.name) FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.rootpage > 0
        AND t.name NOT GLOB 'gpkg_*' AND t.name NOT GLOB 'rtree_*' AND t.name NOT GLOB 'sqlite_*'
    """
    tables: dict[str, set[str]] = {}
    try:
        with closing(sqlite3.connect(path)) as database:
            for table, column in database.execute(query):
                tables.setdefault(table, set()).update({column} - {"fid", "geom"})
        if all(is_own_style(style) for _, style in stored_styles(path)):
            tables.pop(TABLE, None)
    except sqlite3.Error as error:
        raise OutputError(
            f"The layers of {path} cannot be listed: {error}. Close or remove it, or choose another output."
        ) from None
    return tables
