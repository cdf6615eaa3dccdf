"""Finding the bands that a model expects."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rsclass.base.log import log
from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.scenes.band_codes import Layout, codes_agree, codes_differ, counterparts
from rsclass.scenes.band_names import SPECTRAL, band_code, counts_only, key
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.picks import SHOWN, Pick, by_key, listed, names_of, split_suffix
from rsclass.scenes.products.sensors import SENSORS


def match_bands(picks: list[Pick], own: SceneInfo, expected: SceneInfo, explicit: bool) -> list[Pick]:
    """The bands of ``picks`` that stand for ``expected.bands``, in that order and under those names.

    ``explicit`` says that the user chose ``picks``, so their order is trusted.
    """
    wanted, offered = defaultdict(list), defaultdict(list)
    for name in expected.bands:
        wanted[split_suffix(name)[1]].append(name)
    for pick in picks:
        offered[split_suffix(pick.name)[1]].append(pick)
    if set(wanted) != set(offered):
        raise _mismatch(picks, own, expected, f"Give the same {flag('stack')} layers as in training")
    result: dict[str, Pick] = {}
    for suffix, names in wanted.items():
        group = offered[suffix]
        found = _by_name(group, names, expected.sensor if own.sensor is None else None)
        found = _checked_codes(found, group, names, own, expected, explicit)
        if found is None:
            named = (
                (own.named, expected.named) if not suffix else map(_are_descriptive, (names_of(group), names))
            )
            if len(group) != len(names) or all(named) or _contradict(group, names):
                remedy = f"Pick bands with {flag('bands')}, or say what they are with {flag('band_names')}"
                raise _mismatch(picks, own, expected, remedy)
            found = _by_position(group, names, own.name, explicit)
        result |= {name: replace(pick, name=name) for name, pick in zip(names, found, strict=True)}
    return [result[name] for name in expected.bands]


def _by_name(picks: list[Pick], names: list[str], sensor: str | None) -> list[Pick] | None:
    """``sensor`` is the model's, whose codes stand in for its names in files that were renamed."""
    if len(picks) != len(names) and all(re.fullmatch(r"band\d+", split_suffix(name)[0]) for name in names):
        return None  # the model was trained on a whole scene, of another number of bands
    found = by_key(picks)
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
    number, plain = picks[0].product, [split_suffix(name)[0] for name in names]
    here = Layout(*own.layouts[number])
    # A model of format 1 knows only the bands that it uses.
    there = Layout(*expected.layouts[number]) if number < len(expected.layouts) else Layout(tuple(plain))
    candidates = found or picks
    codes = [_code(name, there.sensor or expected.sensor) for name in plain]
    others = [_code(split_suffix(pick.name)[0], here.sensor) for pick in candidates]
    has_bare_codes = any(map(band_code, (*plain, *names_of(candidates))))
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
    if not explicit and not all(name.startswith("band") for name in (*names, *names_of(picks))):
        log.warning(
            "The bands of %s (%s) are taken to be %s, in this order. If they are not, use "
            f"{flag('band_names')}.",
            *(scene, listed(picks), listing(names, SHOWN)),
        )
    return [replace(pick, name=name) for pick, name in zip(picks, names, strict=True)]


def _contradict(picks: list[Pick], names: list[str]) -> bool:
    """Whether the two sides name bands in the same way, so that different names mean different bands."""
    totals = [set(re.findall(r"\bband\d+of(\d+)", " ".join(side))) for side in (names_of(picks), names)]
    numbered = all(re.fullmatch(r"B\d+", split_suffix(name)[0]) for name in (*names_of(picks), *names))
    found = by_key(picks)
    shared = [(found[key(name)], pick) for name, pick in zip(names, picks, strict=True) if key(name) in found]
    moved = any(found is not pick for found, pick in shared)
    pairs = [
        {split_suffix(name)[0], split_suffix(pick.name)[0]} for name, pick in zip(names, picks, strict=True)
    ]
    clash = any(len(pair & set(SPECTRAL)) == 2 for pair in pairs)
    return moved or clash or bool(totals[0] & totals[1]) or (numbered and bool(shared))


def _are_descriptive(names: Sequence[str]) -> bool:
    return any(not counts_only(split_suffix(name)[0]) for name in names)


def _mismatch(picks: list[Pick], own: SceneInfo, expected: SceneInfo, remedy: str) -> InputError:
    return InputError(
        f"{own.name} has {len(picks)} bands ({listed(picks)}), but {len(expected.bands)} are expected "
        f"({listing(expected.bands, SHOWN)}), as in {expected.name}. {remedy}."
    )
