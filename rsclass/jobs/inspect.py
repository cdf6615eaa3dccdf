"""What a scene and its labels hold, before any training."""

import json
import math
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rsclass.accuracy.text import decimal, format_table
from rsclass.base.threads import one_blas_thread
from rsclass.base.wording import counted, fields_read
from rsclass.grid.tiles import Tile, probe_tiles
from rsclass.io.gdal import gdal_settings
from rsclass.jobs.functions import job_function, parsed
from rsclass.jobs.options import ExtractJob, InspectJob
from rsclass.labels.extract import open_scenes, survey_scenes, training_fault
from rsclass.labels.idle_dates import idle_date_notes
from rsclass.labels.options import scene_labels
from rsclass.labels.samples import Samples
from rsclass.labels.separability import jeffries_matusita, verdict
from rsclass.scenes.scene import Scene

_PROBES, _PROBE_SIDE = 12, 64  # a large scene's share of valid pixels comes from this lattice of squares
_READ_WHOLE = 2**25  # band values
_SHOWN_BANDS, _SHOWN_PAIRS = 16, 21


@dataclass(frozen=True)
class BandFacts:
    """The values of one band's valid pixels. ``commonest_share`` of them hold the value ``commonest``."""

    name: str
    least: float
    greatest: float
    commonest: float
    commonest_share: float


@dataclass(frozen=True)
class SceneFacts:
    """One scene. ``valid_share`` and ``values`` are exact or, where ``estimated``, from small windows."""

    name: str
    bands: list[str]
    width: int
    height: int
    pixel_size: list[float] | None
    crs: str | None
    extent: str
    sensor: str | None
    date: str | None
    bits: int | None
    units: str | None
    nodata: list[str]
    valid_share: float
    estimated: bool
    values: list[BandFacts]
    clouds: str | None


@dataclass(frozen=True)
class ClassFacts:
    """One class. ``pixels`` are the valid ones, and ``samples`` those within the cap."""

    code: int | None
    color: str | None
    map_class: str | None
    features: int
    pixels: int
    samples: int
    groups: int


@dataclass(frozen=True, repr=False)
class Inspection:
    """The result of `inspect`. ``str`` gives it as text, and `to_dict` for JSON.

    Attributes
    ----------
    separability
        Two classes and their Jeffries-Matusita distance, the least separable pair first.
    notes
        What was dropped and why, and what stands in the way of training.
    """

    scenes: list[SceneFacts]
    classes: dict[str, ClassFacts]
    separability: list[tuple[str, str, float]]
    notes: list[str]
    label_fields: tuple[tuple[str, str], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        pairs = [
            {"classes": [a, b], "jeffries_matusita": None if math.isnan(distance) else round(distance, 4)}
            for a, b, distance in self.separability
        ]
        return {"bands": self.scenes[0].bands, **asdict(self), "separability": pairs}

    def __str__(self) -> str:
        blocks = [*map(_scene_lines, self.scenes), _class_lines(self.classes), _pair_lines(self.separability)]
        blocks.append(fields_read(self.label_fields))
        blocks.append(["Notes", *(f"  {note}" for note in self.notes)] if self.notes else [])
        return "\n\n".join("\n".join(block) for block in blocks if block)

    __repr__ = __str__


def inspect_command(job: InspectJob) -> str:
    result = parsed(inspect)(job)
    return json.dumps(result.to_dict(), indent=2) if job.as_json else str(result)


@job_function(ExtractJob, "scene", "labels")
def inspect(job: ExtractJob) -> Inspection:
    """Describe a scene and its labels, if any: the classes, what is dropped, and their separability."""
    entries, labels = job.entries(), job.labels
    with gdal_settings():
        if not any(scene_labels(entries, labels)):
            return Inspection([_scene_facts(scene) for scene in open_scenes(entries, job)], {}, [], [])
        samples = survey_scenes(entries, labels, job)
        scenes = [_scene_facts(scene) for scene in samples.scenes]
    classes = _class_facts(samples)
    notes = [*samples.notes, *idle_date_notes(samples), *filter(None, [training_fault(samples)])]
    if lone := [name for name, facts in classes.items() if facts.groups == 1]:
        notes.append(f"A class that is labelled in one place only cannot be held out: {', '.join(lone)}.")
    with one_blas_thread:  # the matrices are too small to share out
        distances, names = jeffries_matusita(samples.X, samples.y), samples.legend.names
    pairs = [(names[a], names[b], float(distances[a, b])) for a, b in combinations(range(len(names)), 2)]
    pairs.sort(key=lambda pair: np.nan_to_num(pair[2], nan=3))
    return Inspection(scenes, classes, pairs, notes, samples.label_fields)


def _scene_facts(scene: Scene) -> SceneFacts:
    info, grid = scene.info, scene.grid
    a, b, _, d, e, _ = grid.transform[:6]
    estimated = grid.height * grid.width * len(info.bands) > _READ_WHOLE
    with scene:
        tiles = _probes(grid.shape) if estimated else [Tile(0, 0, *grid.shape)]
        share, pixels = _valid_pixels(scene, tiles)
        clouds = scene.describe_clouds()
    return SceneFacts(
        name=info.name,
        bands=list(info.bands),
        width=grid.width,
        height=grid.height,
        pixel_size=None if grid.transform.is_identity else [math.hypot(a, d), math.hypot(b, e)],
        crs=grid.crs.to_string() if grid.crs else None,
        extent=grid.describe(),
        sensor=info.sensor,
        date=info.date,
        bits=info.bits,
        units=info.units,
        nodata=list(dict.fromkeys(f"{value:.10g}" for values in scene.nodata for value in values)),
        valid_share=share,
        estimated=estimated,
        clouds=clouds,
        values=[_band_facts(*pair) for pair in zip(info.bands, pixels, strict=True)] if pixels.size else [],
    )


def _valid_pixels(scene: Scene, tiles: list[Tile]) -> tuple[float, np.ndarray]:
    """The share of the tiles' pixels that is valid, and as many of those as memory allows, by band."""
    step = len(tiles) * tiles[0].height * tiles[0].width * len(scene.info.bands) // (_READ_WHOLE + 1) + 1
    shares, pixels = [], []
    for tile in tiles:
        values, valid = scene.read(tile)
        shares.append(valid.mean())
        pixels.append(values.reshape(len(values), -1)[:, np.flatnonzero(valid)[::step]])
    return float(np.mean(shares)), np.hstack(pixels)


def _band_facts(name: str, pixels: np.ndarray) -> BandFacts:
    values, counts = np.unique(pixels, return_counts=True)
    least, greatest, commonest = (float(str(values[at])) for at in (0, -1, counts.argmax()))
    return BandFacts(name, least, greatest, commonest, float(counts.max() / len(pixels)))


def _probes(shape: tuple[int, int]) -> list[Tile]:
    height, width = (max(min(_PROBE_SIDE, size // _PROBES), 1) for size in shape)
    return probe_tiles(shape, (height, width), (np.arange(_PROBES) + 0.5) / _PROBES)


def _class_facts(samples: Samples) -> dict[str, ClassFacts]:
    entries = {entry.name: entry for entry in samples.legend}
    facts = {}
    for name, count in samples.counts.items():
        entry = entries.get(name)
        groups = samples.group[samples.y == entry.code] if entry else np.empty(0)
        code, color, target = (entry.code, entry.color, entry.map_class) if entry else (None, None, None)
        facts[name] = ClassFacts(
            code, color, target, count.features, count.pixels, len(groups), len(np.unique(groups))
        )
    return facts


def _scene_lines(scene: SceneFacts) -> list[str]:
    bands = scene.bands if len(scene.bands) <= _SHOWN_BANDS else [*scene.bands[:3], "...", scene.bands[-1]]
    size = "{:.6g} x {:.6g} each".format(*scene.pixel_size) if scene.pixel_size else "no pixel size"
    product = [scene.sensor, scene.date, scene.bits and f"{scene.bits} bits", scene.units]
    valid = f"about {scene.valid_share:.0%}" if scene.estimated else f"{scene.valid_share:.1%}"
    facts = {
        "product": ", ".join(str(fact) for fact in product if fact),
        "bands": f"{len(scene.bands)}: {', '.join(bands)}",
        "grid": f"{scene.width:,} x {scene.height:,} pixels, {size}",
        "extent": scene.extent,
        "nodata": f"{', '.join(scene.nodata) or 'none declared'}; {valid} of the pixels are valid",
        "clouds": scene.clouds,
    }
    lines = [f"  {key:8} {text}" for key, text in facts.items() if text]
    return [f"Scene {scene.name}", *lines, *_band_lines(scene)]


def _band_lines(scene: SceneFacts) -> list[str]:
    if not scene.values:
        return []
    rows = [["band", "least", "greatest", "commonest", "its share"]]
    for band in scene.values:
        numbers = (f"{value:.7g}" for value in (band.least, band.greatest, band.commonest))
        rows.append([band.name, *numbers, f"{band.commonest_share:.1%}"])
    heading = "Values of the valid pixels" + (", from a sample" if scene.estimated else "")
    return ["", heading, *format_table(rows)]


def _class_lines(classes: dict[str, ClassFacts]) -> list[str]:
    if not classes:
        return []
    capped = any(facts.samples < facts.pixels for facts in classes.values())
    columns = ["features", "groups", "pixels", *(["samples"] if capped else [])]
    rows = [
        [name, "-" if facts.code is None else str(facts.code), *(f"{vars(facts)[key]:,}" for key in columns)]
        for name, facts in classes.items()
    ]
    merges = [f"mapped as {facts.map_class}" if facts.map_class else "" for facts in classes.values()]
    return ["Labels (a group is held out whole)", *format_table([["class", "code", *columns], *rows], merges)]


def _pair_lines(pairs: list[tuple[str, str, float]]) -> list[str]:
    if not pairs:
        return []
    first, rest = pairs[:_SHOWN_PAIRS], pairs[_SHOWN_PAIRS:]
    rows = [["pair", "distance"], *([f"{a} / {b}", decimal(distance)] for a, b, distance in first)]
    return [
        "Separability (Jeffries-Matusita: 0 is alike, 2 is distinct)",
        *format_table(rows, [verdict(distance) for *_, distance in first]),
        *(
            [f"  and {counted(len(rest), 'more pair')}, none of them closer; the JSON has all"]
            if rest
            else []
        ),
    ]
