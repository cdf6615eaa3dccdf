"""The header files of sensor products."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from rsclass.errors import InputError
from rsclass.io.archives import read_start
from rsclass.io.inputs import local_input

MAX_BYTES = 2**20  # real headers are under 100 kB
FAST_MARK = b"PRODUCT ID ="
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")

Fields = dict[str, str]


@dataclass(frozen=True)
class Header:
    """A header's fields, under upper-case keys. A fault matters only when that field is needed."""

    path: str = ""
    fields: Fields = field(default_factory=dict)

    def number(self, key: str, low: float, high: float, remedy: str = "Restore the original header") -> float:
        """The field ``key``, which has to be a number from ``low`` to ``high``."""
        text = self.fields.get(key.upper())
        if text is None:
            raise InputError(f"{self.path} does not state '{key}'. {remedy}.")
        with suppress(ValueError):
            if low <= (value := float(text.removesuffix("degrees"))) <= high:
                return value
        raise InputError(
            f"{self.path} gives {text[:40]!r} as '{key}', not a number from {low:g} to {high:g}. {remedy}."
        )

    @property
    def platform(self) -> str:
        return self.fields.get("PLATFORM", "")

    @property
    def day(self) -> date | None:
        """The day of acquisition."""
        with suppress(ValueError):
            return date.fromisoformat(self.fields.get("DAY", "")[:10])
        return None

    @property
    def bits(self) -> int | None:
        """The bit depth of the delivered numbers."""
        found = re.match(r"([6-9]|1[0-6])\b", self.fields.get("BITS", ""))
        return int(found[1]) if found else None


def read_header(path: Path, dialect: str, part: str = "") -> Header:
    """Read a header. ``part`` picks the component, in a header that describes several."""
    try:
        content = read_start(local_input(path), MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"The header {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is too large to be a header. Restore the original, or move it away.")
    return Header(str(path), _DIALECTS[dialect](content.decode("utf-8-sig", "replace"), part))


def _pairs(text: str, mark: str) -> list[tuple[str, str]]:
    lines = (line.partition(mark) for line in text.splitlines())
    return [(key.strip().upper(), value.strip().strip('"')) for key, found, value in lines if found]


def _mtl(text: str, part: str) -> Fields:
    # A Level-2 header goes on to repeat its keys with the Level-1 values, so the first one counts.
    fields = dict(reversed(_pairs(text, "=")))
    top = next((value for key, value in fields.items() if key.startswith("QUANTIZE_CAL_MAX_BAND")), "")
    bits = {"255": "8", "65535": "16"}.get(top, "")
    day = fields.get("DATE_ACQUIRED", fields.get("ACQUISITION_DATE", ""))
    return fields | {"DAY": day, "BITS": bits, "PLATFORM": fields.get("SPACECRAFT_ID", "")}


def _nrsc(text: str, part: str) -> Fields:
    fields = dict(_pairs(text, "="))
    found = re.match(rf"(\d\d?)-({'|'.join(_MONTHS)})-(\d{{4}})", fields.get("DATEOFPASS", "").upper())
    day = f"{found[3]}-{_MONTHS.index(found[2]) + 1:02}-{found[1]:0>2}" if found else ""
    platform = f"{fields.get('SATID', '')} {fields.get('SENSOR', '')}".upper()
    return fields | {"DAY": day, "BITS": fields.get("BITSPERPIXEL", ""), "PLATFORM": platform}


def _ikonos(text: str, part: str) -> Fields:
    """Each component is cut from one of the source images, which differ in date and sun angle."""
    fields: Fields = {}
    images: list[Fields] = []
    components: dict[str, Fields] = {}
    block = fields
    for key, value in _pairs(text, ":"):
        if key == "SOURCE IMAGE ID":
            images.append(block := {})
        elif key == "COMPONENT ID":
            block = components[value] = {}
        block.setdefault(key, value)
    component = components.get(part.strip("_").partition("_")[0], {})
    wanted = component.get("PRODUCT IMAGE ID", part.strip("_")[:3])
    for image in images:
        if len(images) == 1 or image.get("PRODUCT IMAGE ID") == wanted:
            fields |= image
    day, bits = fields.get("ACQUISITION DATE/TIME", ""), fields.get("BITS PER PIXEL PER BAND", "")
    sensor = fields.get("SENSOR NAME") or fields.get("SENSOR", "")
    platform = "IKONOS" if sensor.upper().startswith("IKONOS") or not sensor else sensor
    return fields | {"DAY": day, "BITS": bits, "SENSOR": sensor, "PLATFORM": platform}


def _fast(text: str, part: str) -> Fields:
    """IRS Fast Format, revision C, under the keys of BAND_META.txt."""
    keys = {
        "DAY": "ACQUISITION DATE",
        "BITS": "OUTPUT BITS PER PIXEL",
        "BANDS": "BANDS PRESENT",
        "SENSOR": "SENSOR",
        "SUNELEVATIONATCENTER": "SUN ELEVATION ANGLE",
    }
    found = {key: re.search(rf"{label} = ?([-\w.]+)", text) for key, label in keys.items()}
    fields = {key: match[1] for key, match in found.items() if match}
    day = fields.get("DAY", "")
    fields["DAY"] = f"{day[:4]}-{day[6:]}-{day[4:6]}"  # written as year, day, month
    # What the format calls bias and gain are the radiances of the lowest and the highest number.
    lines = text.partition("ON THIS TAPE")[2].splitlines()[1:]
    for band, line in zip(fields.get("BANDS", ""), lines, strict=False):
        fields |= zip((f"B{band}_LMIN", f"B{band}_LMAX"), line.split(), strict=False)
    return fields


def _safe(text: str, part: str) -> Fields:
    """Sentinel-2's XML. Only a few leaf elements are wanted, so no parser is exposed to the file."""
    leaves = re.findall(r"<(\w{1,60})((?: [^<>]{0,80})?)>([^<>]{1,80})</", text)
    ids = (re.findall(r'band_id="(\d+)"', extra) for _, extra, _ in leaves)
    return sentinel2_fields({tag + "".join(n): value for (tag, _, value), n in zip(leaves, ids, strict=True)})


def sentinel2_fields(items: Fields) -> Fields:
    """The items of Sentinel-2's XML, or GDAL's tags from it, under the same keys for both levels."""
    fields = {re.sub(r"^(L2A_)?(BOA_|RADIO_)?", "", key.upper()): text.strip() for key, text in items.items()}
    return fields | {"DAY": fields.get("PRODUCT_START_TIME", "")}


def _planet(text: str, part: str) -> Fields:
    """PlanetScope's XML, which has a factor for each band, in order."""
    factors = re.findall(r"<\w+:reflectanceCoefficient>([^<>]{1,80})<", text)
    return {f"REFLECTANCECOEFFICIENT{number}": factor for number, factor in enumerate(factors, 1)}


_DIALECTS: dict[str, Callable[[str, str], Fields]] = {
    "mtl": _mtl,
    "nrsc": _nrsc,
    "ikonos": _ikonos,
    "fast": _fast,
    "safe": _safe,
    "planet": _planet,
}
