"""The names of sources: paths, URLs, and GDAL's names for what lies inside a file."""

import glob
import os
import re
from collections.abc import Callable
from typing import Any

_REMOTE = re.compile(
    r"(^|[/+:\"(={])(https?|ftp|s3|gs|az|oss):[/\\]|/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs)[/?_]", re.I
)
_SCHEME = re.compile(r"\w\w://")
# A password may be typed with any character unescaped. A port number is not one.
_USER = re.compile(r"(\w:[/\\]+)(?:[^/\\?:]*:(?!\d+[/\\])(?:[^?]*@|[^@]*@)|[^/\\?]*@)")
_PASSWORD = re.compile(r"\b(password|pwd)=('[^']*'|[^\s;,]+)", re.I)  # in the name of a database
# Each has three groups: what comes before the path, the path, and what comes after it.
_WRAPPERS = (
    re.compile(r"(/vsi(?:zip|gzip|tar|7z|rar)/\{)(.+)(\}.*)"),
    re.compile(r"(/vsi(?:zip|gzip|tar|7z|rar)/)(.+)()"),
    re.compile(r"((?:zip|gzip|tar|file|vrt)(?:\+file)?://)([^!?]+)(.*)"),
    re.compile(r'((?:\w\w+:)+")([^"]+)(".*)'),  # NETCDF:"cube.nc":B02
    re.compile(r"([A-Za-z]\w+:(?:\d+:)?)(?!//)((?:[A-Za-z]:[/\\])?[^:=]+)(:.*|)"),  # netcdf:cube.nc:B02
)


def is_url(name: str) -> bool:
    """Whether GDAL reads ``name`` over a network."""
    return bool(_REMOTE.search(name))


def strip_credentials(name: str) -> str:
    """``name`` without the user, password and query of a URL."""
    if is_url(name):
        return re.split(r"[?#]", _USER.sub(r"\1", name))[0]
    if _SCHEME.search(name):  # a scheduler or a database
        name = _USER.sub(r"\1", name)
    return _PASSWORD.sub(r"\1=", name)


def strip_credentials_in(text: str) -> str:
    """A message, with `strip_credentials` applied to each word. Punctuation after a URL stays."""
    word = r"""(?![\['"`])\S*[^\s'"`.,:;)\]]"""
    return re.sub(word, lambda found: strip_credentials(found[0]), _PASSWORD.sub(r"\1=", text))


def convert_path(name: str, convert: Callable[[str], str]) -> str:
    """``name``, with ``convert`` applied to the path on this machine that it is or holds, if any."""
    if is_url(name):
        return name
    if not os.path.exists(name):
        for wrapper in _WRAPPERS:
            if found := wrapper.fullmatch(name):
                return found[1] + convert_path(found[2], convert) + found[3]
    return name if re.match(r"/vsi|\w\w+://|(?i:PG|MySQL|MSSQL|ODBC):", name) else convert(name)


def expand_pattern(item: Any) -> list[Any]:
    """The files that a name with ``*`` matches. No shell expands one in a config, in Python or on Windows."""
    if isinstance(item, str | os.PathLike) and "*" in str(item) and not os.path.exists(item):
        return sorted(glob.glob(os.fspath(item))) or [item]
    return [item]
