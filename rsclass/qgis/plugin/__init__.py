"""The plugin, which runs in QGIS's Python. It imports only the standard library and qgis."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS calls this, by this name. ``iface`` is None in qgis_process."""
    from .main import Plugin

    return Plugin(iface)
