"""rsclass inside QGIS. ``plugin/`` runs in QGIS's Python, and the rest in the process that it starts."""
