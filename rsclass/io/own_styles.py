"""Telling the QGIS styles that rsclass adds to its results from those that a user made or edited.

Ours end in a comment with their checksum. QGIS drops it when it saves a style, and an edit by hand breaks it.
"""

import hashlib
import os
from pathlib import Path

STYLE_SUFFIX = ".qml"
_COMMENT = b"\n<!-- Unless it is edited, rsclass replaces this style with its data. SHA-256: "


def style_path(path: Path) -> Path:
    """Where QGIS looks for the style of the file ``path``."""
    return path.with_suffix(STYLE_SUFFIX)


def with_checksum(style: bytes) -> bytes:
    return style + _COMMENT + hashlib.sha256(style).hexdigest().encode() + b" -->\n"


def is_own_style(style: bytes) -> bool:
    return style == with_checksum(style.rpartition(_COMMENT)[0])


def is_own_style_file(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and is_own_style(path.read_bytes())
