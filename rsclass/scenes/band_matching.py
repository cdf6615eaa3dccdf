"""Which bands are used: those that the user picks, or those that a model expects."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.scenes.band_codes import Layout, codes_agree, codes_differ, counterparts, sensor_in_name
from rsclass.scenes.band_names import SPECTRAL, band_code, counts_only, key
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.products.product import Product
from rsclass.scenes.products.sensors import SENSORS

SHOWN = 15  # names in a message


@dataclass(frozen=True)
class Pick:
    """A band in use: its product (0 is the scene, then the stacks), its position there, and its names."""

    product: int
    position: int
    name: str
    aliases: tuple[str, ...]

    @property
    def keys(self) -> set[str]:
        return {key(name) for name in (self.name, *self.aliases)}


def every_band(products: Sequence[Product], renamed: Sequence[str]) -> list[Pick]:
    """All bands under unique names. ``renamed`` names the scene's own bands, or all of them."""
    picks = []
    for number, product in enumerate(products):
        suffix = f"_stack{number}" if number else ""
        for position, band in enumerate(product.bands):
            name = band.name
            if number and len(product.bands) == 1 and not product.sensor and re.search(r"\d", name):
                name = "band1"  # a description such as dem_N45E010 would not carry to the next scene
            aliases = [f"band{position + 1}of{len(product.bands)}", *filter(None, [band.code])]
            picks.append(Pick(number, position, name + suffix, tuple(alias + suffix for alias in aliases)))
    if renamed and len(renamed) not in (len(products[0].bands), len(picks)):
        raise InputError(
            f"{flag('band_names')} has {len(renamed)} names, but {products[0].name} has "
            f"{len(products[0].bands)} bands: {_listed(picks[: len(products[0].bands)])}. Name each, used "
            "or not."
        )
    for index, name in enumerate(renamed):
        picks[index] = replace(picks[index], name=name, aliases=picks[index].aliases[:1])
    if len({key(pick.name) for pick in picks}) < len(picks):
        raise InputError(f"Band names must differ: {_listed(picks)}. Set them with {flag('band_names')}.")
    return picks


def layouts(products: Sequence[Product], renamed: Sequence[str]) -> tuple[tuple[tuple[str, ...], str], ...]:
    """Each product's band codes or names, and its sensor, as a model stores them."""
    given, result = iter(renamed), []
    for product in products:
        own = tuple(band.code or band.name for band in product.bands)
        names = tuple(next(given, name) for name in own)
        sensor = product.sensor.name if product.sensor else sensor_in_name(product.name)
        result.append((names, sensor if names == own else ""))
    return tuple(result)


def pick_bands(picks: list[Pick], wanted: Sequence[int | str], scene: str) -> list[Pick]:
    """The bands that --bands names. A stack that it does not mention is kept whole."""
    found = _finder(picks)
    result = []
    for entry in wanted:
        if isinstance(entry, int):
            pick = picks[entry - 1] if entry <= len(picks) else None
        else:
            pick = found.get(key(entry))
        if pick is None:
            raise InputError(
                f"{scene} has no band {entry!r}. Give {flag('bands')} numbers from 1 to {len(picks)}, or "
                f"the names {_listed(picks)}."
            )
        if pick in result:
            raise InputError(f"{flag('bands')} names {pick.name} twice. Give each band once.")
        result.append(pick)
    mentioned = {pick.product for pick in result} | {0}
    result += [pick for pick in picks if pick.product not in mentioned]
    if not wanted or result == picks:
        return picks
    # "band2" would pass for the second band of any scene, whereas "band2of6" can be found again.
    return [
        replace(pick, name=pick.aliases[0]) if _split(pick.name)[0] == f"band{pick.position + 1}" else pick
        for pick in result
    ]


def match_bands(picks: list[Pick], own: SceneInfo, expected: SceneInfo, explicit: bool) -> list[Pick]:
    """The bands of ``picks`` that stand for ``expected.bands``, in that order and under those names.

    ``explicit`` says that the user chose ``picks``, so their order is trusted.
    """
    wanted, offered = defaultdict(list), defaultdict(list)
    for name in expected.bands:
        wanted[_split(name)[1]].append(name)
    for pick in picks:
        offered[_split(pick.name)[1]].append(pick)
    if set(wanted) != set(offered):
        raise _mismatch(picks, own, expected, f"Give the same {flag('stack')} layers as in training")
    result: dict[str, Pick] = {}
    for suffix, names in wanted.items():
        group = offered[suffix]
        found = _by_name(group, names, expected.sensor if own.sensor is None else None)
        found = _checked_codes(found, group, names, own, expected, explicit)
        if found is None:
            named = (
                (own.named, expected.named) if not suffix else map(_are_descriptive, (_names(group), names))
            )
            if len(group) != len(names) or all(named) or _contradict(group, names):
                remedy = f"Pick bands with {flag('bands')}, or say what they are with {flag('band_names')}"
                raise _mismatch(picks, own, expected, remedy)
            found = _by_position(group, names, own.name, explicit)
        result |= {name: replace(pick, name=name) for name, pick in zip(names, found, strict=True)}
    return [result[name] for name in expected.bands]


def _by_name(picks: list[Pick], names: list[str], sensor: str | None) -> list[Pick] | None:
    """``sensor`` is the model's, whose codes stand in for its names in files that were renamed."""
    if len(picks) != len(names) and all(re.fullmatch(r"band\d+", _split(name)[0]) for name in names):
        return None  # the model was trained on a whole scene, of another number of bands
    found = _finder(picks)
    codes = {
        name: code for row in SENSORS if row.name == sensor for code, name in reversed([*row.bands.items()])
    }
    for spelling in (names, [codes.get(name, name) for name in names]):
        result = [found[key(name)] for name in spelling if key(name) in found]
        if len(set(result)) == len(names):
            return result
    return None


def _checked_codes(
    found: list[Pick] | None,
    picks: list[Pick],
    names: list[str],
    own: SceneInfo,
    expected: SceneInfo,
    explicit: bool,
) -> list[Pick] | None:
    """``found``, unless it rests on band codes that may mean other bands than they did in training."""
    number, plain = picks[0].product, [_split(name)[0] for name in names]
    here = Layout(*own.layouts[number])
    # A model of format 1 knows only the bands that it uses.
    there = Layout(*expected.layouts[number]) if number < len(expected.layouts) else Layout(tuple(plain))
    candidates = found or picks
    codes = [_code(name, there.sensor or expected.sensor) for name in plain]
    others = [_code(_split(pick.name)[0], here.sensor) for pick in candidates]
    has_bare_codes = any(map(band_code, (*plain, *_names(candidates))))
    if not has_bare_codes or not any(codes) or not any(others):
        return found
    same_layout = there.codes == here.codes
    if len(candidates) != len(names):
        if same_layout:
            return None
        raise _unclear_codes(picks, own, expected, counterparts(there, codes, here))
    pairs = [(a, b) for a, b in zip(codes, others, strict=True) if a and b]
    used, offered = [a for a, _ in pairs], [b for _, b in pairs]
    if not expected.layouts and own.name == expected.name:
        return found
    unproven = found and expected.layouts and not codes_agree(there, here, used)
    if codes_differ(there, used, here, offered) or (unproven and not explicit):
        raise _unclear_codes(picks, own, expected, counterparts(there, codes, here))
    if unproven:
        log.warning(
            "%s are taken to be the same bands in %s as in %s, though their other bands differ. On two "
            "sensors, they may not be.",
            *(listing(used, SHOWN), own.name, expected.name),
        )
    in_given_order = explicit and not same_layout and codes.count(None) == others.count(None)
    return found or (picks if in_given_order else None)


def _unclear_codes(picks: list[Pick], own: SceneInfo, expected: SceneInfo, likely: list[str]) -> InputError:
    remedy = (
        "A code such as B4 means different bands on different sensors. List the bands that stand for "
        f"those, in that order, with {flag('bands')}"
    )
    return _mismatch(picks, own, expected, f"{remedy} (probably {','.join(likely)})" if likely else remedy)


def _code(name: str, sensor: str | None) -> str | None:
    """The code in a band's name, or the one that the sensor has for it."""
    codes = [
        code for row in SENSORS if row.name == sensor for code, known in row.bands.items() if known == name
    ]
    return band_code(codes[0] if codes else name)


def _by_position(picks: list[Pick], names: Sequence[str], scene: str, explicit: bool) -> list[Pick]:
    if not explicit and not all(name.startswith("band") for name in (*names, *_names(picks))):
        log.warning(
            "The bands of %s (%s) are taken to be %s, in this order. If they are not, use "
            f"{flag('band_names')}.",
            *(scene, _listed(picks), listing(names, SHOWN)),
        )
    return [replace(pick, name=name) for pick, name in zip(picks, names, strict=True)]


def _contradict(picks: list[Pick], names: list[str]) -> bool:
    """Whether the two sides name bands in the same way, so that different names mean different bands."""
    totals = [set(re.findall(r"\bband\d+of(\d+)", " ".join(side))) for side in (_names(picks), names)]
    numbered = all(re.fullmatch(r"B\d+", _split(name)[0]) for name in (*_names(picks), *names))
    found = _finder(picks)
    shared = [(found[key(name)], pick) for name, pick in zip(names, picks, strict=True) if key(name) in found]
    moved = any(found is not pick for found, pick in shared)
    pairs = [{_split(name)[0], _split(pick.name)[0]} for name, pick in zip(names, picks, strict=True)]
    clash = any(len(pair & set(SPECTRAL)) == 2 for pair in pairs)
    return moved or clash or bool(totals[0] & totals[1]) or (numbered and bool(shared))


def _are_descriptive(names: Sequence[str]) -> bool:
    return any(not counts_only(_split(name)[0]) for name in names)


def _split(name: str) -> tuple[str, str]:
    """A name and its stack suffix."""
    base = re.sub(r"_stack\d+$", "", name)
    return base, name[len(base) :]


def _finder(picks: list[Pick]) -> dict[str, Pick]:
    return {name: pick for pick in picks for name in pick.keys} | {key(pick.name): pick for pick in picks}


def _names(picks: Sequence[Pick]) -> list[str]:
    return [pick.name for pick in picks]


def _listed(picks: Sequence[Pick]) -> str:
    return listing(_names(picks), SHOWN)


def _mismatch(picks: list[Pick], own: SceneInfo, expected: SceneInfo, remedy: str) -> InputError:
    return InputError(
        f"{own.name} has {len(picks)} bands ({_listed(picks)}), but {len(expected.bands)} are expected "
        f"({listing(expected.bands, SHOWN)}), as in {expected.name}. {remedy}."
    )
