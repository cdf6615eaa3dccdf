"""What is known of each sensor. The sources of the constants are in docs/products.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date


@dataclass(frozen=True)
class Sensor:
    """How a sensor's products are laid out.

    Attributes
    ----------
    bands
        The band's code in file names, and its name, in the order of use. Other bands are left out.
    file
        Matches the stem of a band file. Files of one scene agree in the groups ``scene`` and ``part``;
        ``size`` is the resolution of a band that is delivered at several.
    header, dialect
        The header's file name, where ``{scene}`` is that group, and the format that it is written in.
    proof
        Where ``file`` alone could be chance: must be found in the stems, joined by spaces, unless there is
        a header.
    zero_is_fill
        Whether measurements start at 1, so that 0 in any one band is missing.
    quality
        Matches the stem of the raster that flags cloud, where ``{scene}`` and ``{part}`` are those groups.
    mark
        Where sensors share a layout: matches the start of the sensor's name in the header.
    one_file
        The codes of the bands, by their count, where one file holds them all.
    """

    name: str
    bands: Mapping[str, str]
    file: str
    header: str = ""
    dialect: str = ""
    proof: str = ""
    bits: int | None = None
    zero_is_fill: bool = False
    quality: str = ""
    mark: str = ""
    one_file: Mapping[int, str] = field(default_factory=dict)

    def is_called(self, name: str) -> bool:
        """Whether a header that gives ``name`` as its sensor is of this one."""
        return bool(re.match(self.mark, name, re.I))


def _bands(table: str) -> dict[str, str]:
    return dict(entry.split("=") for entry in table.split())


def _landsat(name: str, prefix: str, bands: str) -> Sensor:
    file = rf"(?:.*[_-])?(?P<scene>{prefix}\w{{6,}}?)_(?:S[RT]_)?(?P<band>B(?:AND)?\d+(?:_VCID_\d)?)"
    file += r"(?P<part>[_-].*)?"
    quality = r".*{scene}_(QA_PIXEL|pixel_qa|BQA){part}"
    return Sensor(name, _bands(bands), file, r"{scene}_MTL\.txt", "mtl", zero_is_fill=True, quality=quality)


def _hls(product: str, bands: Mapping[str, str]) -> Sensor:
    file = rf"(?:.*[_-])?(?P<scene>HLS\.{product}\..+\.)(?P<band>B\d\d|B8A)(?P<part>[._-].*)?"
    return Sensor(f"HLS {product}", bands, file, quality="{scene}Fmask{part}")


IKONOS = Sensor(
    "IKONOS",
    _bands("BLU=blue GRN=green RED=red NIR=nir"),
    r"(?:.*[_-])?(?P<scene>po_.+?)_(?P<band>blu|grn|red|nir|pan|bgrn)(?P<part>_.*)?",
    r"{scene}_metadata\.txt",
    "ikonos",
    bits=11,
    mark="IKONOS|$",
    one_file={4: "BLU GRN RED NIR"},
)
GEOEYE = replace(IKONOS, name="GeoEye-1", mark="GEOEYE|GE-?0?1")
LISS3 = Sensor(
    "LISS-III",
    _bands("B2=green B3=red B4=nir B5=swir"),
    r"(?P<scene>.*?)(?P<band>BAND\d+)(?P<part>[_-].*)?",
    r".*BAND_META\.txt",
    "nrsc",
    proof=r"^\S*BAND2 \S*BAND3 \S*BAND4 \S*BAND5$",
    mark=r"L(I|IS|ISS)?[ _-]?(3|III)|$",
)
LISS4 = replace(
    LISS3, name="LISS-IV", bands=_bands("B2=green B3=red B4=nir"), mark=r"L(I|IS|ISS)?[ _-]?(4|IV)"
)
AWIFS = replace(LISS3, name="AWiFS", mark="AW")
SENTINEL2 = Sensor(
    "Sentinel-2",
    _bands(
        "B1=coastal B2=blue B3=green B4=red B5=rededge1 B6=rededge2 B7=rededge3 B8=nir B8A=nir_narrow "
        "B9=vapour B10=cirrus B11=swir B12=swir2"
    ),
    r"(?P<scene>.*[_.-])?(?P<band>B\d\d?|B8A)(?:_(?P<size>\d\d)m)?(?P<part>[_-].*)?",
    r"MTD_MSIL(1C|2A)\.xml",
    "safe",
    proof=r"B8A|T\d\d[A-Z]{3}_\d{8}T|\bS2[A-D]_",
    zero_is_fill=True,
    quality=r"{scene}SCL(_\d\dm)?{part}|MSK_CLASSI_B00",
)
_TM = "B1=blue B2=green B3=red B4=nir B5=swir B6=thermal {}B7=swir2"
TM = _landsat("Landsat TM", "LT0?[45]", _TM.format(""))
ETM = _landsat("Landsat ETM+", "LE0?7", _TM.format("B6_VCID_1=thermal B6_VCID_2=thermal2 "))
OLI = _landsat(
    "Landsat OLI",
    "L[CO]0?[89]",
    "B1=coastal B2=blue B3=green B4=red B5=nir B6=swir B7=swir2 B9=cirrus B10=thermal B11=thermal2",
)
HLS_L30, HLS_S30 = _hls("L30", OLI.bands), _hls("S30", SENTINEL2.bands)
_SUPERDOVE = ["coastal_blue", "blue", "green_i", "green", "yellow", "red", "rededge", "nir"]
PLANETSCOPE = Sensor(
    "PlanetScope",
    {name.upper(): name for name in _SUPERDOVE},
    r"(?P<scene>.+?)_(?P<band>AnalyticMS|BGRN(?=_SR|_Analytic))(?P<part>_.*)?",
    r"{scene}_(AnalyticMS|BGRN_Analytic)(_8b)?_metadata.*\.xml",
    "planet",
    quality=r"{scene}_udm2(_.*)?",
    one_file={4: "BLUE GREEN RED NIR", 8: " ".join(_SUPERDOVE).upper()},
)
VERSION_1_SENSORS = (IKONOS, TM, ETM, OLI, LISS3, SENTINEL2)  # all that a model of that format knows
SENSORS = (HLS_L30, HLS_S30, PLANETSCOPE, GEOEYE, LISS4, AWIFS, *VERSION_1_SENSORS)

# Rasters that come with a product and measure no band: quality flags, angles, previews.
VERSION_1_ANCILLARY = r"(^|_)(B?QA|TCI|SCL|AOT|WVP|PVI|MSK|GM|[SV][AZ]A|ST_[A-Z]+|ATMOS|thumb|ovr)(_|$)"
ANCILLARY = VERSION_1_ANCILLARY + r"|(^|[._])(c?Fmask|[SV][AZ]A|udm2?|CLD|SNW|sr_aerosol|bt_band\d+)([._]|$)"

# Exo-atmospheric solar irradiance in W/m2/um, by platform and band.
_RESOURCESAT2 = {"B2": 1818.3, "B3": 1559.2, "B4": 1089.6, "B5": 243.8}
ESUN = {
    "IKONOS": {"BLU": 1930.9, "GRN": 1854.8, "RED": 1556.5, "NIR": 1156.9},
    "IRS-R2 L3": _RESOURCESAT2,
    "IRS-R2A L3": _RESOURCESAT2,
}

IKONOS_WIDTH = {"BLU": 71.3, "GRN": 88.6, "RED": 65.8, "NIR": 95.4}  # nm
IKONOS_RECALIBRATED = date(2001, 2, 22)
IKONOS_CALCOEF = {  # by bit depth and band: before and after that day
    11: {"BLU": (633, 728), "GRN": (649, 727), "RED": (840, 949), "NIR": (746, 843)},
    8: {"BLU": (79, 91), "GRN": (81, 91), "RED": (105, 119), "NIR": (93, 105)},
}
