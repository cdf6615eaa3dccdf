"""Reading a scene as a model's training scene was read."""

from collections.abc import Sequence

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.errors import InputError
from rsclass.scenes.clouds import has_quality
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.picks import every_band, names_of
from rsclass.scenes.products import calibration
from rsclass.scenes.products.offsets import check_offsets
from rsclass.scenes.products.product import Product, harmonised


def as_trained(
    products: Sequence[Product], options: SceneOptions, trained: SceneInfo
) -> tuple[tuple[Product, ...], SceneOptions]:
    """A scene's products and options, with the units and the band names of training.

    Raises
    ------
    InputError
        For a known mismatch of sensor, bit depth or units.
    """
    products = tuple(harmonised(each, trained.sensor) for each in products)
    name, sensor = products[0].name, products[0].sensor
    _refuse_other(name, "sensor", sensor and sensor.name, trained.sensor)
    check_offsets(products, trained.offset_free, trained.name)
    if trained.units in calibration.REFLECTANCE:
        products, options = _calibrated(products, options, trained)
    own = products[0]
    _refuse_other(name, "units", own.units, trained.units)
    _refuse_other(name, "bit depth", own.bits, trained.bits)
    if own.units in calibration.REFLECTANCE and trained.bits:
        _refuse_other(name, "units", own.units, f"{trained.bits}-bit numbers")
    if trained.keep_clouds is None and options.keep_clouds and any(map(has_quality, products)):
        log.warning(
            "Cloud in %s is mapped as land cover, as this model of rsclass 0.1.0 always did. To remove it, "
            f"use {flag('keep_clouds', False)} or train again.",
            name,
        )
    return products, _renamed(products, options, trained)


def _renamed(products: Sequence[Product], options: SceneOptions, trained: SceneInfo) -> SceneOptions:
    """With the --band-names of training, if the bands are called as the training scene's were."""
    before, after = [name for name, _ in trained.renamed], tuple(name for _, name in trained.renamed)
    names = names_of(every_band(products, ()))
    if before not in (names, names[: len(products[0].bands)]) or options.band_names or options.bands:
        return options
    return options.model_copy(update={"band_names": after})


def _calibrated(
    products: tuple[Product, ...], options: SceneOptions, trained: SceneInfo
) -> tuple[tuple[Product, ...], SceneOptions]:
    """For a model of reflectance. Fractions in a file of no known product may be that already."""
    own = products[0]
    whole_numbers = all("int" in band.dtype and band.scale == 1 for band in own.bands)
    if options.calibrate or not (whole_numbers or own.header.path):
        return products, options
    same_platforms = tuple(product.header.platform for product in products) == trained.platforms
    if not options.esun and same_platforms:  # each instrument has its own
        options = options.model_copy(update={"esun": trained.esun})
    try:
        return calibration.calibrated(products, options), options
    except InputError as error:
        raise InputError(f"The training scene was calibrated to reflectance. {error}") from None


def _refuse_other(scene: str, what: str, own: object, expected: object) -> None:
    if own is not None and expected is not None and own != expected:
        remedy = "Train on a scene like this one"
        if what != "sensor":
            remedy += f", or use {flag('calibrate', True)} both to train and to classify"
        raise InputError(
            f"{scene} differs from the training scene in {what}: {own}, not {expected}. {remedy}."
        )
