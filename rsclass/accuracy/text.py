"""What is said about the figures, so that the summary, the files and the page say it alike."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan

import numpy as np

from rsclass.accuracy.matrix import Interval
from rsclass.accuracy.measurements import Kind, Measurements, SuggestedSites
from rsclass.base.wording import counted, flag, listed, listing
from rsclass.legend import UNCLASSIFIED

RARELY_FOUND = 0.15  # a producer's accuracy under this earns a warning
CHANCE = 0.05  # and so does a kappa under this

HEADINGS: dict[Kind, str] = {
    "held-out": "Agreement on held-out {unit}s (not map accuracy)",
    "reference": "Agreement with reference data (not a probability sample)",
    "probability-sample": "Map accuracy from a probability sample (area-adjusted)",
}
MEANINGS: dict[Kind, str] = {
    "held-out": "Held-out means that each training {unit} was checked by a model that never saw it. But "
    "{unit}s are drawn where the class is plain, so the map as a whole is probably less accurate than this.",
    "reference": "These figures hold for the places that were checked; as those are not known to be a "
    "random sample, the accuracy of the map as a whole may differ.",
    "probability-sample": "The points were drawn at random and each is weighted by the area that it stands "
    "for, so these figures estimate the accuracy of the whole map.",
}
FALSE_CHANGE = (
    "Wherever either map is wrong, its error poses as change, and can be larger than the true change. "
    "Only a probability sample, random points checked on both dates, can correct these areas."
)
LEFT_OUT = {
    "outside": ("reference {feature}", "outside the map"),
    "no_pixel": ("reference feature", "outside the map or too small for a pixel"),
    "contested": ("pixel", "claimed by two reference classes"),
    "nodata": ("reference {element}", "on nodata"),
    "training": ("reference {element}", "on the training labels"),
    "blank": ("reference {feature}", "with no class"),
    "not_held_out": ("training {element}", "that could not be held out"),
}


def percent(share: float) -> str:
    """Rounding never turns a little into nothing, nor nearly all into all."""
    if isnan(share):
        return "n/a"
    return "<0.1%" if 1e-9 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 - 1e-9 else f"{share:.1%}"


def decimal(value: float) -> str:
    return "n/a" if isnan(value) else f"{round(value, 2) + 0:.2f}"


def amount(area: float) -> str:
    """An area, with decimals only where it is small."""
    if isnan(area):
        return "n/a"
    if area == 0 or area >= 100 or isinstance(area, int | np.integer):
        return f"{area:,.0f}"
    return f"{area:.1f}" if area >= 1 else np.format_float_positional(area, 2, fractional=False, trim="-")


def span(interval: Interval, area: bool = False) -> str:
    """An interval of a share or an area: plus or minus where that is the whole truth, else its two ends."""
    text = amount if area else percent
    if isnan(interval.low):
        return "n/a"
    if np.isclose(interval.high - interval.low, 2 * interval.half) and (area or interval.half >= 0.0005):
        return f"± {text(interval.half)}"
    return f"{text(interval.low)} to {text(interval.high)}"


def heading(result: Measurements) -> str:
    """What kind of figures these are."""
    return HEADINGS[result.kind].format(unit=result.unit)


def meaning(result: Measurements) -> str:
    """The same for a reader who is new to accuracy assessment."""
    return MEANINGS[result.kind].format(unit=result.unit)


def element(result: Measurements) -> str:
    """What the confusion matrix counts."""
    return "point" if result.unit == "point" else "pixel"


def area_unit(result: Measurements) -> str:
    return "pixels" if result.mapped_ha is None else "ha"


def basis(result: Measurements) -> str:
    """What was compared: '38,765 pixels in 16 polygons'."""
    total = counted(result.matrix.sum(), element(result))
    if result.unit != "point":
        return f"{total} in {counted(result.units, result.unit)}"
    grouped = result.kind == "held-out" and result.units < result.matrix.sum()
    return f"{total} in {counted(result.units, 'group')}" if grouped else total


def method(result: Measurements) -> str:
    """How the figures were reached."""
    if result.kind == "probability-sample":
        return (
            f"{heading(result)}: {basis(result)}, {result.design}. Accuracies, areas and their 95% "
            "intervals follow Olofsson et al. (2014) and Stehman (2014)."
        )
    held_out = (
        ", each labelled by a model that it neither trained nor tuned" if result.kind == "held-out" else ""
    )
    units = "" if result.unit == "point" else f" The 95% intervals treat each {result.unit} as one unit."
    return (
        " ".join(
            [
                f"{heading(result)}: {basis(result)}{held_out}.",
                *deals(result),
                *suggested_sites(result.suggested),
            ]
        )
        + units
    )


def deals(result: Measurements) -> list[str]:
    """A sentence if the figures are a mean, or none."""
    if len(result.deals) < 2:
        return []
    low, high = percent(min(result.deals)), percent(max(result.deals))
    return [f"This is the mean of {len(result.deals)} random deals into folds, which gave {low} to {high}."]


def suggested_sites(sites: SuggestedSites | None) -> list[str]:
    """What part the suggested sites have in the figures, if there are any."""
    if sites is None:
        return []
    named = f"{counted(sites.count, 'suggested site')}, chosen to be unlike the other labels"
    if sites.in_figure == sites.count:
        return [f"The figure includes {named}, so it can fall while the map improves."]
    found = f"Agreement on {named}, is {percent(sites.agreement)}."
    if not sites.in_figure:
        return [f"{found} They are not in the overall figure."]
    return [
        f"{found} The overall figure has only the {sites.in_figure} of classes with too few drawn polygons."
    ]


def field_taken(result: Measurements) -> list[str]:
    """A sentence on where the reference's classes were read, or none."""
    if result.reference_field is None:
        return []
    return [f"The reference classes are read from the field '{result.reference_field}'."]


def left_out(result: Measurements) -> list[str]:
    """A sentence on what was not compared, or none."""
    feature = "point" if result.unit == "point" else "feature"
    parts = [
        f"{counted(result.left_out[key], noun.format(element=element(result), feature=feature))} {reason}"
        for key, (noun, reason) in LEFT_OUT.items()
        if result.left_out.get(key)
    ]
    return [f"Not compared: {'; '.join(parts)}."] if parts else []


def remarks(result: Measurements) -> list[str]:
    """For each class, what a reader must know to read its figures, or nothing."""
    found, narrow, rare = result.matrix.sum(axis=0), _narrow(result), _rarely_found(result)

    def remark(index: int, name: str) -> str:
        if name in result.unscored:
            return f"too few {result.unit}s to hold one out"
        if name == result.nodata_class:
            return "its code is the map's nodata value"
        if name == UNCLASSIFIED:
            return "too doubtful to label; counts as wrong"
        said = {
            "not on the map": result.mapped_pixels[index] == 0,
            "not in the reference": found[index] == 0,
            "almost never found": name in rare and result.mapped_pixels[index] > 0,
            "intervals may be too narrow": name in narrow,
        }
        return "; ".join(text for text, holds in said.items() if holds)

    return [remark(index, name) for index, name in enumerate(result.classes)]


def warnings(result: Measurements) -> list[str]:
    """What the analyst should know or mend."""
    found = list(result.cautions)
    if result.nodata_class:
        found.append(
            f"The reference's class '{result.nodata_class}' has the code that the map uses for nodata, so "
            "the map can never be right about it. If the map has that class, give the map another nodata "
            f"value. If the code means 'not labelled', leave it out with {flag('recode')}."
        )
    if result.foreign:
        found.append(
            f"The reference has {listed(result.foreign)}, which the map's legend lacks, so that counts as "
            f"error. If it is another name for a class of the map, correct it or use {flag('recode')}."
        )
    if result.unscored:
        found.append(
            f"{listed(result.unscored)} cannot be held out: that takes two separate {result.unit}s of a "
            "class. Draw more, in other places."
        )
    if result.kind != "held-out" and result.kappa < CHANCE and result.matrix.any(axis=0).sum() > 1:
        found.append(
            "The map agrees with the reference no better than chance. Check that both mean the same by "
            f"their codes; {flag('recode')} translates the reference's."
        )
    elif rare := _rarely_found(result):
        found.append(
            f"{listed(rare)} {'is' if len(rare) == 1 else 'are'} almost never found (producer's accuracy "
            f"{', '.join(map(percent, rare.values()))}). Train with {flag('class_weight', 'balanced')}, or "
            "with more polygons."
        )
    if narrow := _narrow(result):
        found.append(
            f"The intervals of the area and producer's accuracy of {listed(narrow)} may be too narrow to "
            f"trust: a large stratum showed few or no omissions. {remedy(result)}"
        )
        if result.advice and (more := result.advice.points.sum()):
            found[-1] += f" To draw the {more:,}, give this sample to `rsclass sample` as {flag('add_to')}."
    return found


def remedy(result: Measurements) -> str:
    """The points that would mend the intervals that may be too narrow, and where none would."""
    if not (result.estimates and result.advice):
        return ""
    points, narrow, sentences = result.advice.points, _narrow(result), []
    helped = [name for name, helps in zip(result.classes, result.advice.helped, strict=True) if helps]
    needs = zip(result.classes, result.advice.needs, strict=True)
    rest = {name: need for name, need in needs if name in narrow and name not in helped}
    if points.any():
        names = result.estimates.strata.names
        parts = ", ".join(f"{points[h]:,} in {names[h]}" for h in np.argsort(-points) if points[h])
        which = f" for {listed(helped)}" if rest else ""
        sentences.append(f"About {points.sum():,} more points should do{which}. By stratum: {parts}.")
    if costly := [f"{float(f'{n:.2g}'):,.0f} for '{name}'" for name, n in rest.items() if np.isfinite(n)]:
        sentences.append(f"Rarer classes would take more: about {listing(costly)}.")
    if unknown := [name for name, need in rest.items() if np.isinf(need)]:
        sentences.append(
            f"For {listed(unknown)}, the sample met too few errors to tell how many points would do."
        )
    return " ".join(sentences)


def _rarely_found(result: Measurements) -> dict[str, float]:
    shares = zip(result.classes, result.figures.producers, strict=True)
    unmapped = (*result.foreign, result.nodata_class)
    return {name: share for name, share in shares if share < RARELY_FOUND and name not in unmapped}


def _narrow(result: Measurements) -> list[str]:
    flags = zip(result.classes, result.estimates.narrow if result.estimates else (), strict=False)
    return [name for name, narrow in flags if narrow and name != UNCLASSIFIED]


def format_table(rows: Sequence[Sequence[str]], remarks: Sequence[str] = ()) -> list[str]:
    """Lines of a table: names to the left, figures to the right, a remark after each row but the first."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    after = ["", *remarks] if remarks else [""] * len(rows)
    return [
        "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:]), remark]).rstrip()
        for row, remark in zip(rows, after, strict=True)
    ]
