"""What a bare band code means. B4 is near infrared on Landsat 5 and red on Landsat 8."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rsclass.scenes.band_names import band_code
from rsclass.scenes.products.sensors import ETM, LISS3, OLI, SENSORS, SENTINEL2, TM, Sensor

_IN_NAME = {
    TM.name: r"LT0?[45]",
    ETM.name: r"LE0?7",
    OLI.name: r"L[CO]0?[89]|HLS[._]?L30",
    SENTINEL2.name: r"S2[A-D]_|HLS[._]?S30",
}


def sensor_in_name(name: str) -> str:
    """The sensor whose product id starts a file's name, or an empty text."""
    return next((sensor for sensor, pattern in _IN_NAME.items() if re.match(pattern, name)), "")


@dataclass(frozen=True)
class Layout:
    """The names of all the bands of a product, used or not, and its sensor if that is known."""

    names: tuple[str, ...]
    sensor: str = ""

    @cached_property
    def codes(self) -> set[str]:
        return {code for name in self.names if (code := band_code(name))}

    def meanings(self, code: str) -> set[str]:
        """What ``code`` is on each sensor that could have this layout."""
        return {(TM if sensor is ETM else sensor).bands.get(code, code) for sensor in self.sensors}

    @cached_property
    def sensors(self) -> list[Sensor]:
        """Those that could have this layout."""
        if self.sensor:
            return [sensor for sensor in SENSORS if sensor.name == self.sensor]
        text, codes = " ".join(self.names).upper(), self.codes
        if re.search(r"ST_B6|VCID", text) or codes == {"B1", "B2", "B3", "B4", "B5", "B7"}:
            return [TM]
        if re.search(r"SR_B(AND)?6|ST_B10", text):
            return [OLI]
        # Landsat's B8 is panchromatic, and comes only with the rest. Sentinel-2's is seldom left out.
        landsat = codes - {"B8"} if {"B1", "B5", "B7"} <= codes else codes
        found = [sensor for sensor in (TM, OLI) if landsat <= set(sensor.bands)]
        if "SR_B" in text:
            return found
        if codes <= set(SENTINEL2.bands) and (codes & {"B8", "B8A", "B12"} or "B5" not in codes):
            found.append(SENTINEL2)
        return [*found, LISS3] if codes <= set(LISS3.bands) else found


def codes_agree(first: Layout, second: Layout, codes: Sequence[str]) -> bool:
    """Whether each of ``codes`` is known to be the same band in both layouts."""
    if codes_differ(first, codes, second, codes):
        return False
    meanings = [(first.meanings(code), second.meanings(code)) for code in codes]
    return first.codes == second.codes or all(len(a) == 1 and a == b for a, b in meanings)


def codes_differ(first: Layout, codes: Sequence[str], second: Layout, others: Sequence[str]) -> bool:
    """Whether any of ``codes`` is known to be another band than its counterpart among ``others``."""
    meanings = [(_kinds(first, a), _kinds(second, b)) for a, b in zip(codes, others, strict=True)]
    return any(a and b and not a & b for a, b in meanings)


def _kinds(layout: Layout, code: str) -> set[str]:
    """Sentinel-2's narrow near infrared may stand for Landsat's, as it does in HLS."""
    return {meaning.removesuffix("_narrow") for meaning in layout.meanings(code)}


def counterparts(first: Layout, codes: Sequence[str | None], second: Layout) -> list[str]:
    """The names in ``second`` of the bands that ``codes`` are in ``first``, if all are known."""
    names = {frozenset(_kinds(second, code)): name for name in second.names if (code := band_code(name))}
    wanted = [frozenset(_kinds(first, code) if code else ()) for code in codes]
    return (
        [names[kind] for kind in wanted] if all(len(kind) == 1 and kind in names for kind in wanted) else []
    )
