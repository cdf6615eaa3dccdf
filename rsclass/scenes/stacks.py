"""Opening a scene's products: its own, and its stacks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.grid.align import Alignment
from rsclass.grid.grid import Grid, parse_crs
from rsclass.scenes import fill
from rsclass.scenes.bands import File
from rsclass.scenes.dates import Date
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.products import calibration
from rsclass.scenes.products.left_out import mark_left_out, report_left_out, with_shared_bands
from rsclass.scenes.products.product import Product, open_delivery


def open_products(source: Any, options: SceneOptions) -> tuple[Product, ...]:
    """The scene's own product, then the stacks, in the units that ``options`` ask for."""
    crs = parse_crs(options.scene_crs) if options.scene_crs else None
    dates, *others = (
        open_delivery(item, options.alpha, crs, options._version_1) for item in (source, *options.stack)
    )
    own, stacks = dates[0], list(chain(*others))
    if crs and own.grid.crs != crs:
        raise InputError(
            f"{own.name} already has a CRS: it covers {own.grid.describe()}. Omit {flag('scene_crs')}."
        )
    if crs and own.grid.transform.is_identity:
        raise InputError(
            f"{own.name} has no position or pixel size, so a CRS cannot place it. Georeference it."
        )
    dates = [with_nodata(date, options) for date in dates]
    if not options.keep_zeros:
        stacks = [
            replace(stack, bands=(fill.with_voids(stack.bands[0]),)) if len(stack.bands) == 1 else stack
            for stack in stacks
        ]
    given = options.sentinel2_offset
    products = (
        *(calibration.as_delivered(mark_left_out(date), given, is_scene=True) for date in dates),
        *(calibration.as_delivered(mark_left_out(stack), given) for stack in stacks),
    )
    products = with_shared_bands(products)
    if not (options.bands or options._for_model):
        for product in products:
            report_left_out(product)
    return calibration.calibrated(products, options) if options.calibrate else products


def with_nodata(product: Product, options: SceneOptions) -> Product:
    """``product`` with the nodata value that the user gave, if any."""
    if options.nodata is None:
        return product
    return replace(
        product, bands=tuple(replace(b, nodata=(*b.nodata, options.nodata)) for b in product.bands)
    )


def align_products(products: Sequence[Product], grid: Grid, dates: Sequence[Date]) -> dict[File, Alignment]:
    """Where each file lies on ``grid``."""
    alignments = {}
    for number, product in enumerate(products):
        for file in dict.fromkeys(band.file for band in product.bands):
            alignments[file] = Alignment.between(grid, file.grid, file.raster.name)
            shared = alignments[file].footprint()
            share = shared.height * shared.width / (grid.height * grid.width) if shared else 0
            if share == 0 or (number == 0 and share < 0.5):
                remedy = "Check its place and its CRS" if number else "Give the band files of one scene"
                raise InputError(
                    f"{file.raster.name} does not overlap {'most of ' if share else ''}the scene: it covers "
                    f"{file.grid.describe()}, and the scene {grid.describe()}. {remedy}."
                )
            if share < 0.95 and file is product.bands[0].file:
                rest = "filled from other dates" if number in [each.product for each in dates] else "nodata"
                log.warning(
                    "%s covers about %.0f%% of the scene. The rest is %s.", product.name, 100 * share, rest
                )
    return alignments
