"""A scene's bands under unique names, and those of them that the user picks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.scenes.band_codes import sensor_in_name
from rsclass.scenes.band_names import key
from rsclass.scenes.dates import Date
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.products.product import Product
from rsclass.scenes.quality import holds_flags

SHOWN = 15  # names in a message


@dataclass(frozen=True)
class Pick:
    """A band in use: its product (0 is the scene, then the stacks), its position there, and its names.

    A stack's names end in its number, as in red_stack1, so that they hold for any year's dates. A ``spare``
    band is used only when it is asked for.
    """

    product: int
    position: int
    name: str
    aliases: tuple[str, ...]
    spare: bool = False

    @property
    def keys(self) -> set[str]:
        return {key(name) for name in (self.name, *self.aliases)}


def every_band(products: Sequence[Product], renamed: Sequence[str], dates: Sequence[Date] = ()) -> list[Pick]:
    """All bands under unique names. ``renamed`` names those of the scene and its ``dates``, or all."""
    picks, dated = [], [each.product for each in dates]
    for number, product in enumerate(products):
        suffix = _suffix(number)
        alike = dated if number in dated else [number]  # all dates keep the same bands
        left_out = {band.name for other in alike for band in products[other].bands if band.left_out}
        for position, band in enumerate(product.bands):
            name = band.name
            if number and len(product.bands) == 1 and not product.sensor and re.search(r"\d", name):
                name = "band1"  # a description such as dem_N45E010 would not carry to the next scene
            aliases = [f"band{position + 1}of{len(product.bands)}", *filter(None, [band.code])]
            spare = band.name in left_out or (len(product.bands) > 1 and holds_flags(band.name))
            picks.append(
                Pick(number, position, name + suffix, tuple(alias + suffix for alias in aliases), spare)
            )
    if renamed and len(renamed) not in (len(products[0].bands), len(picks)):
        raise InputError(
            f"{flag('band_names')} has {len(renamed)} names, but {products[0].name} has "
            f"{len(products[0].bands)} bands: {listed(picks[: len(products[0].bands)])}. Name each, used "
            "or not."
        )
    for index, name in enumerate(renamed):
        picks[index] = replace(picks[index], name=name, aliases=picks[index].aliases[:1])
    if len(renamed) == len(products[0].bands):
        names = {band.name: name for band, name in zip(products[0].bands, renamed, strict=True)}
        later = [each.product for each in dates[1:]]
        for index, pick in enumerate(picks):
            if pick.product in later and (
                given := names.get(products[pick.product].bands[pick.position].name)
            ):
                picks[index] = replace(
                    pick, name=given + _suffix(pick.product), aliases=(*pick.aliases, pick.name)
                )
    if len({key(pick.name) for pick in picks}) < len(picks):
        raise InputError(f"Band names must differ: {listed(picks)}. Set them with {flag('band_names')}.")
    return picks


def with_spare_names(products: Sequence[Product], options: SceneOptions) -> SceneOptions:
    """``options``, with the own names of the scene's spare bands, if --band-names names only the others."""
    picks = every_band(products, ())
    own, given = [pick for pick in picks if pick.product == 0], iter(options.band_names)
    if len(options.band_names) == len(picks) or len(options.band_names) != sum(not p.spare for p in own):
        return options
    return options.model_copy(update={"band_names": tuple(p.name if p.spare else next(given) for p in own)})


def layouts(products: Sequence[Product], renamed: Sequence[str]) -> tuple[tuple[tuple[str, ...], str], ...]:
    """Each product's band codes or names, and its sensor, as a model stores them."""
    given, result = iter(renamed), []
    for product in products:
        own = tuple(band.code or band.name for band in product.bands)
        names = tuple(next(given, name) for name in own)
        sensor = product.sensor.name if product.sensor else sensor_in_name(product.name)
        result.append((names, sensor if names == own else ""))
    return tuple(result)


def choose_bands(
    products: Sequence[Product], dates: Sequence[Date], options: SceneOptions, needed: Sequence[str] = ()
) -> list[Pick]:
    """The bands to use. A spare one has to be asked for, or to be among those ``needed`` by a model.

    A date that --bands does not mention gets the scene's bands. Any other such stack is kept whole.
    """
    picks = every_band(products, options.band_names, dates)
    keys = set(map(key, needed))
    usual = [pick for pick in picks if not pick.spare or pick.keys & keys]
    if not options.bands:
        thinned = {pick.product for pick in set(picks) - set(usual)}
        return [_by_place(pick) if pick.product in thinned else pick for pick in usual]
    result = _named_bands(picks, dates, options.bands, products[0].name)
    mentioned = {pick.product for pick in result} | {0}
    own = [products[0].bands[pick.position].name for pick in result if pick.product == 0]
    for number in sorted(set(range(len(products))) - mentioned):
        if own and any(each.product == number for each in dates):
            same = {products[number].bands[p.position].name: p for p in picks if p.product == number}
            result += [same[name] for name in own if name in same]
        else:
            result += [pick for pick in usual if pick.product == number]
    return picks if result == picks else list(map(_by_place, result))


def _by_place(pick: Pick) -> Pick:
    """The name band2 would pass for the second band of any scene, whereas band2of6 can be found again."""
    counted = split_suffix(pick.name)[0] == f"band{pick.position + 1}"
    return replace(pick, name=pick.aliases[0]) if counted else pick


def _named_bands(
    picks: list[Pick], dates: Sequence[Date], wanted: Sequence[int | str], scene: str
) -> list[Pick]:
    shown = dated_names(picks, dates)
    found = dict(zip(map(key, shown), picks, strict=True)) | by_key(picks)
    result = []
    for entry in wanted:
        if isinstance(entry, int):
            pick = picks[entry - 1] if entry <= len(picks) else None
        else:
            pick = found.get(key(entry))
        if pick is None:
            raise InputError(
                f"{scene} has no band {entry!r}. Give {flag('bands')} numbers from 1 to {len(picks)}, or "
                f"the names {listing(shown, SHOWN)}."
            )
        if pick in result:
            raise InputError(f"{flag('bands')} names {pick.name} twice. Give each band once.")
        result.append(pick)
    return result


def dated_names(picks: Sequence[Pick], dates: Sequence[Date]) -> tuple[str, ...]:
    """The names that users see: a date's bands end in its label, as in red_2015-07-11."""
    labels = {each.product: each.label for each in dates}
    return tuple(
        f"{split_suffix(pick.name)[0]}_{labels[pick.product]}" if pick.product in labels else pick.name
        for pick in picks
    )


def renumbered(picks: Sequence[Pick], numbers: Mapping[int, int]) -> list[Pick]:
    """``picks``, named as if each product had been given in the place that ``numbers`` has for it."""
    result = []
    for pick in picks:
        if (number := numbers.get(pick.product, pick.product)) != pick.product:
            name, *aliases = (split_suffix(each)[0] + _suffix(number) for each in (pick.name, *pick.aliases))
            pick = replace(pick, name=name, aliases=tuple(aliases))
        result.append(pick)
    return result


def _suffix(product: int) -> str:
    return f"_stack{product}" if product else ""


def split_suffix(name: str) -> tuple[str, str]:
    """A name and its stack suffix."""
    base = re.sub(r"_stack\d+$", "", name)
    return base, name[len(base) :]


def by_key(picks: list[Pick]) -> dict[str, Pick]:
    return {name: pick for pick in picks for name in pick.keys} | {key(pick.name): pick for pick in picks}


def names_of(picks: Sequence[Pick]) -> list[str]:
    return [pick.name for pick in picks]


def listed(picks: Sequence[Pick]) -> str:
    return listing(names_of(picks), SHOWN)
