"""Writing XML that holds users' text."""

import re
from xml.etree.ElementTree import Element, indent, tostring

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """``text`` with a space for each character that XML cannot hold even when escaped."""
    return _NOT_XML.sub(" ", text)


def xml_bytes(root: Element) -> bytes:
    """An indented document in UTF-8."""
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True)
