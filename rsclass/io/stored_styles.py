"""The table in which a GeoPackage holds the QGIS styles of its layers."""

import sqlite3
from contextlib import closing
from pathlib import Path

from rsclass.io.own_styles import is_own_style

TABLE = "layer_styles"
_CREATE = """
    CREATE TABLE IF NOT EXISTS layer_styles (
        id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256), f_table_schema TEXT(256),
        f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT,
        styleSLD TEXT, useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
        update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
    )
"""
_REGISTER = """
    INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier)
    VALUES ('layer_styles', 'attributes', 'layer_styles')
"""
_INSERT = """
    INSERT INTO layer_styles
        (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML, useAsDefault)
    SELECT '', '', table_name, column_name, 'rsclass', ?, 1 FROM gpkg_geometry_columns WHERE table_name = ?
"""


def store_style(path: Path, layer: str, style: bytes) -> None:
    """Make ``style`` the one that ``layer`` opens with. A user's styles of it stay, to be chosen in QGIS."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_CREATE)
        database.execute(_REGISTER)
        database.create_function("is_own", 1, lambda text: is_own_style(str(text).encode()))
        database.execute("DELETE FROM layer_styles WHERE f_table_name = ? AND is_own(styleQML)", [layer])
        database.execute("UPDATE layer_styles SET useAsDefault = 0 WHERE f_table_name = ?", [layer])
        database.execute(_INSERT, [style.decode(), layer])


def stored_styles(path: Path) -> list[tuple[str, bytes]]:
    """Each style in a GeoPackage, after the name of its layer."""
    with closing(sqlite3.connect(path)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [TABLE]).fetchone():
            return []
        rows = database.execute("SELECT f_table_name, styleQML FROM layer_styles")
        return [(layer, str(style).encode()) for layer, style in rows]
