"""A copy of a layer's unsaved new polygons, which outlives a crash of QGIS."""

from __future__ import annotations

import hashlib
import json

from qgis.core import QgsVectorLayer, QgsVectorLayerUtils

from .polygons import shape_from, shape_text, start_editing
from .sources import own_file, profile_folder, text_of


class Recovery:
    """The copy goes when the user saves or discards the edits. It follows the layer, in the dock or not."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self._layer = layer
        # A file of one layer is opened with the layer's name or without, depending on the dialog.
        path = own_file(layer)
        name = layer.source().removesuffix(f"|layername={path.stem}") if path else layer.publicSource()
        self._path = profile_folder() / f"unsaved-{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"

    def restore(self) -> int:
        """Add what an earlier session left as unsaved edits, then follow the layer. Returns how many."""
        layer = self._layer
        left = json.loads(self._path.read_text()) if self._path.exists() else []
        present = {shape_text(each.geometry()) for each in layer.getFeatures()} if left else set()
        missing = [(shape, values) for shape, values in left if shape not in present]
        for shape, values in missing:
            start_editing(layer)
            columns = {k: values[name] for k, name in enumerate(layer.fields().names()) if name in values}
            layer.addFeature(QgsVectorLayerUtils.createFeature(layer, shape_from(shape), columns))
        layer.triggerRepaint()
        for signal in (layer.layerModified, layer.afterCommitChanges, layer.editingStopped):
            signal.connect(self._write)
        self._write()
        return len(missing)

    def _write(self) -> None:
        layer, edits = self._layer, self._layer.editBuffer()
        keys = layer.primaryKeyAttributes()
        names = [name for k, name in enumerate(layer.fields().names()) if k not in keys]
        unsaved = [
            (shape_text(each.geometry()), {name: text_of(each[name]) for name in names})
            for each in (map(layer.getFeature, edits.addedFeatures()) if edits else ())
            if each.hasGeometry()
        ]
        if unsaved:
            partial = self._path.with_suffix(".partial")
            partial.write_text(json.dumps(unsaved))
            partial.replace(self._path)
        else:
            self._path.unlink(missing_ok=True)
