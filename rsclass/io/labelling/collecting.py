"""Read the scenes under their labels, and put the samples together."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rsclass.config.labels import ExtractOptions
from rsclass.errors import InputError
from rsclass.io.groups import Located, sample_groups
from rsclass.io.labelling.cap import Draw, Pixels, random_keys, sample_weights
from rsclass.io.labelling.outlines import sample_outlines
from rsclass.io.labelling.tally import Tally, class_notes, drop_notes
from rsclass.io.pixels import LabelledPixels, Placed, labelled_pixels
from rsclass.io.projection import move_positions
from rsclass.io.scene import Scene
from rsclass.legend import Legend
from rsclass.parallel import thread_map
from rsclass.samples import ClassCount, Samples
from rsclass.tiling import Tiling, box_around

_TILE_PIXELS, _TILE_VALUES = 2**18, 2**22


def collect_samples(
    scenes: Sequence[Scene], labels: Sequence[Sequence[Placed]], options: ExtractOptions, notes: Sequence[str]
) -> Samples:
    """The samples of ``scenes``, each under its ``labels``, which share one legend.

    ``notes`` are those so far.
    """
    placements = list(chain(*labels))
    scene_of = np.repeat(np.arange(len(scenes)), list(map(len, labels)))
    legend = placements[0].labels.legend
    if options.max_samples < len(legend):
        raise InputError(f"--max-samples is less than the number of classes, {len(legend)}. Raise it.")
    values, weight, located, tallies = _drawn(scenes, labels, scene_of, options)
    group, patch, group_notes = sample_groups(
        placements, located, values, all(tally.covered for tally in tallies)
    )
    outlines, polygon = sample_outlines(placements, located, patch)
    features = outlines["class"].value_counts()
    counts = {
        name: ClassCount(int(features.get(name, 0)), sum(int(tally.valid[position]) for tally in tallies))
        for position, name in enumerate(legend.names)
    }
    kept = np.bincount(located.position, minlength=len(legend))
    dropped = drop_notes(tallies, [scenes[number].info.name for number in scene_of.tolist()])
    return Samples(
        X=np.ascontiguousarray(values, np.float64),
        y=np.array(legend.codes)[located.position],
        weight=weight,
        polygon=polygon,
        group=group,
        scene=scene_of[located.scene],
        row=located.row,
        col=located.col,
        ground=located.ground,
        legend=Legend(tuple(entry for entry, count in zip(legend, kept, strict=True) if count)),
        scenes=tuple(scenes),
        outlines=outlines,
        counts=counts,
        notes=tuple(dict.fromkeys([*notes, *dropped, *class_notes(counts, kept), *group_notes])),
    )


def _drawn(
    scenes: Sequence[Scene], labels: Sequence[Sequence[Placed]], scene_of: np.ndarray, options: ExtractOptions
) -> tuple[np.ndarray, np.ndarray, Located, list[Tally]]:
    """The band values, weights and places of the pixels within the cap, and each placement's counts.

    Each placement is read by itself, so the places give its number where they would give a scene's.
    """
    placements = list(chain(*labels))
    classes = np.concatenate([placed.classes for placed in placements])
    first_units = np.cumsum([0, *(len(placed.classes) for placed in placements)])
    draw = Draw(classes, options.max_samples, len(scenes[0].info.bands))
    sizes = np.zeros(len(classes), np.int64)
    tallies = [
        _offer(scenes[scene], number, placed, labels[scene], int(first_units[number]), draw, sizes, options)
        for number, (scene, placed) in enumerate(zip(scene_of, placements, strict=True))
    ]
    pixels = draw.drawn()
    if len(placements) > len(scenes):
        pixels = pixels[np.lexsort((pixels.col, pixels.row, scene_of[pixels.scene]))]
    ground = np.empty((len(pixels), 2))
    for number, scene in enumerate(scenes):
        own = scene_of[pixels.scene] == number
        centres = move_positions(pixels.row[own] + 0.5, pixels.col[own] + 0.5, scene.grid, scenes[0].grid)
        ground[own] = np.nan_to_num(np.column_stack(centres)) - 0.5
    part = pixels.unit - first_units[pixels.scene]
    return (
        pixels.values,
        sample_weights(pixels.unit, sizes, classes),
        Located(pixels.scene, pixels.row, pixels.col, part, classes[pixels.unit], ground),
        tallies,
    )


def _offer(
    scene: Scene,
    number: int,
    placed: Placed,
    together: Sequence[Placed],
    first_unit: int,
    draw: Draw,
    sizes: np.ndarray,
    options: ExtractOptions,
) -> Tally:
    """Offer one scene's labelled pixels to ``draw``, and count each unit's in ``sizes``.

    This thread burns tiles while the others read.
    """

    def read(pixels: LabelledPixels) -> tuple[LabelledPixels, np.ndarray, Pixels | None]:
        if not len(pixels.rows):
            return pixels, np.empty(0, bool), None
        box = box_around(pixels.rows, pixels.cols)
        values, valid = scene.read(box)
        where = (pixels.rows - box.row) * box.width + (pixels.cols - box.col)
        valid = valid.ravel()[where]
        row, col, unit = pixels.rows[valid], pixels.cols[valid], pixels.parts[valid] + first_unit
        key = random_keys(row * scene.grid.width + col, number, options.seed)
        kept = draw.contenders(unit, key)
        picked = values.reshape(len(values), -1)[:, where[valid][kept]].T
        scenes = np.full(len(kept), number)
        return pixels, valid, Pixels(scenes, row[kept], col[kept], unit[kept], key[kept], picked)

    tally, tiles = Tally(placed), labelled_pixels(placed, _tiling(scene), together)
    for pixels, valid, contenders in thread_map(read, tiles, options.threads):
        tally.add(pixels, valid)
        np.add.at(sizes, pixels.parts[valid] + first_unit, 1)
        if contenders:
            draw.add(contenders)
    return tally


def _tiling(scene: Scene) -> Tiling:
    pixels = min(_TILE_PIXELS, _TILE_VALUES // len(scene.info.bands))
    if scene.remote:  # one block at a time, so that none is fetched for lying between two labels
        pixels = min(pixels, scene.block_shape[0] * scene.block_shape[1])
    return Tiling.of_blocks(scene.grid.shape, scene.block_shape, pixels)
