"""What a composite says of the products that it was made from, so that it is read like them."""

from dataclasses import replace

from rsclass.scenes.products.product import Product
from rsclass.scenes.products.sensors import SENSORS

TAGS = {fact: f"RSCLASS_{fact.upper()}" for fact in ("sensor", "units", "bits", "offset_free", "date")}


def with_tagged_facts(product: Product) -> Product:
    """``product`` with the sensor and units in its tags, if it is a composite."""
    with product.bands[0].file.raster.borrowed() as dataset:
        tags = dataset.tags()
    facts = {fact: tags[tag] for fact, tag in TAGS.items() if tag in tags}
    if not facts:
        return product
    sensor = next((row for row in SENSORS if row.name == facts.get("sensor")), None)
    codes = {name: code for code, name in reversed([*sensor.bands.items()])} if sensor else {}
    bands = tuple(replace(band, code=codes.get(band.name, band.code)) for band in product.bands)
    bits = int(facts["bits"]) if facts.get("bits", "").isdecimal() else None
    free = {"True": True, "False": False}.get(facts.get("offset_free", ""))
    return replace(product, bands=bands, sensor=sensor, units=facts.get("units"), bits=bits, offset_free=free)
