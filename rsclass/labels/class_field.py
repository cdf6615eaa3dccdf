"""Which attribute of a label file holds the class."""

import re
from collections import Counter
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from rsclass.base.wording import flag, listed
from rsclass.errors import InputError
from rsclass.io.csv import column_key, find_column
from rsclass.labels.classes import UNLABELLED_CODES, class_key, class_value
from rsclass.legend import Legend

# These are matched against ``column_key``.
_CLASS_LIKE = re.compile(r"class|klasse|clase|label|cover|landuse|lulc|categor")
_OF = "(class|label|code|name|value|val|lc|lulc|cover|landcover|id)"
_TRUTH = re.compile(
    rf"truth|groundtru|^(ref|reference|true|gt|actual|observed|obs){_OF}*\d*$|^ytrue$"
    rf"|^{_OF}+(ref|reference|true|gt|obs)$|^(val|valid|validated|validation|verified|field)(class|label)$"
)
# What ArcGIS, Earth Engine, Orfeo, QGIS and scikit-learn call a map's value at a point.
_MAPPED = re.compile(
    rf"classified|classifica|^y?pred(ict.*|{_OF}*)$|^(re)?map(ped)?{_OF}*\d*$|^{_OF}+(map|mapped|pred.*)$"
    rf"|^raster{_OF}|^rasterva|^(sample|rvalue)\d+$|^strat(um|a)|^first$"
)
_MEASURE = re.compile(
    r"(canopy|tree|crown|cloud|veg|snow|shrub|grass)cov|pct|perc|frac|prob|conf|score|date$|area$|count$"
)
# Counters, what KML gives every placemark, and the other fields of rsclass's own files.
_BOOKKEEPING = re.compile(
    r"(ogc|object|origin|plot|sample|f|g)?f?id|(shape)?(area|leng(th)?)|perimeter|systemindex"
    r"|tessellate|extrude|visibility|altitudemode|draworder|point|samplekey|reason"
)
_EXAMPLES = 3
_FEW_ROWS = 10  # up to so many may all differ and still be classes
_RELATED = 0.2  # two fields whose kappa is over this are two opinions on the class


def class_field(frame: gpd.GeoDataFrame, field: str | None, name: str, legend: Legend | None = None) -> str:
    """The column that ``field`` names in any case or, without one, the only evident class field.

    ``legend`` is that of the map, if ``frame`` is its reference.
    """
    if not attributes(frame):
        raise InputError(f"{name} has no attributes. Add a class field, or check that the file is complete.")
    if field is not None:
        if found := find_field(frame, field):
            return found
        raise InputError(
            f"{name} has no field '{field}'. Choose one with {flag('field')}: {field_examples(frame)}."
        )
    plausible = _plausible(frame, legend)
    if len(plausible) == 1:
        return plausible[0]
    reason = ""
    if plausible:
        reason = f": it could be any of {listed(plausible)}"
    elif mapped := [column for column in attributes(frame) if names_map_class(column)]:
        reason = f": {listed(mapped)} may hold a map's own class"
    raise InputError(
        f"{name} has no single evident class field{reason}. Choose one with {flag('field')}: "
        f"{field_examples(frame)}."
    )


def attributes(frame: gpd.GeoDataFrame) -> list[str]:
    return [column for column in frame.columns if column != frame.geometry.name]


def find_field(frame: gpd.GeoDataFrame, field: str) -> str | None:
    """``field`` as ``frame`` spells it. A shapefile keeps only the first ten characters of a name."""
    return find_column(attributes(frame), field, field[:10])


def names_map_class(column: str) -> bool:
    """Whether programs give this name to the class that a map has at a point."""
    # Collect Earth Online puts "pl_" before what was uploaded with the plots.
    uploaded = str(column).lower().startswith(("pl_", "smpl_"))
    return uploaded or (not names_true_class(column) and bool(_MAPPED.search(column_key(str(column)))))


def names_true_class(column: str) -> bool:
    """Whether this name says that the class was checked."""
    key = column_key(str(column))
    return bool(_TRUTH.search(key)) and not _MEASURE.search(key)


def names_class(column: str) -> bool:
    """Whether this name says that the field holds a class, of whatever origin."""
    key = column_key(str(column))
    return names_true_class(column) or (bool(_CLASS_LIKE.search(key)) and not _MEASURE.search(key))


def field_classes(values: pd.Series) -> pd.Series:
    """The ``class_key`` of each value, and "" where it gives no class."""
    index, distinct = pd.factorize(values.astype("string"))
    keys = ["" if class_value(each) in (None, *UNLABELLED_CODES) else class_key(each) for each in distinct]
    return pd.Series(np.array([*keys, ""], object)[index])


def field_examples(frame: gpd.GeoDataFrame) -> str:
    """Each field with some of its values, such as ``class (forest, water)``."""
    described = []
    for column in attributes(frame)[:30]:
        values = frame[column].dropna().head(1000).astype(str).unique()
        examples = [" ".join(value.split())[:24] for value in values[:_EXAMPLES]]
        if len(values) > _EXAMPLES:
            examples.append("...")
        described.append(f"{column} ({', '.join(examples) or 'empty'})")
    return "; ".join(described)


def _plausible(frame: gpd.GeoDataFrame, legend: Legend | None) -> list[str]:
    """The fields that may hold the class. Of several that say the same, only one is listed."""
    columns = [column for column in attributes(frame) if not _BOOKKEEPING.fullmatch(column_key(str(column)))]
    fields = {column: field_classes(frame[column]) for column in columns if not names_map_class(column)}
    # A reference number is no class, whatever its field is called.
    fields = {c: values for c, values in fields.items() if not (names_true_class(c) and _is_id(values))}
    named = [column for column in fields if names_class(column)]
    filled = [column for column in named if fields[column].any()]
    others = [c for c in fields if c not in named and fields[c].any() and not _is_measure(c, fields[c])]
    true = [column for column in named if names_true_class(column)]
    if legend is not None and true and not set(true) & set(filled):
        return true[:1]  # it is still to be filled in
    if filled and legend is not None:
        return _for_reference(filled, others, fields, legend)
    if filled:
        return _for_training(filled, others, fields)
    if named:
        return named[:1]
    if legend is None and (mapped := [c for c in columns if names_map_class(c) and names_class(c)]):
        return mapped
    # Values that never repeat are more likely the features' names than their classes.
    return others if len(others) == 1 and _repeats(fields[others[0]]) else []


def _for_training(named: list[str], others: list[str], fields: dict[str, pd.Series]) -> list[str]:
    """Among the fields ``named`` like a class and the ``others``, none of them empty."""
    if plain := _plain(named):
        rivals = _distinct([*plain, *filter(names_true_class, named)], fields, None)
        return plain[:1] if len(rivals) == 1 else rivals
    chosen = _distinct(named, fields, None)
    if len(chosen) == 1 and _is_doubtful(chosen[0], fields[chosen[0]]):
        return _distinct([*chosen, *(column for column in others if _repeats(fields[column]))], fields, None)
    return chosen


def _for_reference(
    named: list[str], others: list[str], fields: dict[str, pd.Series], legend: Legend
) -> list[str]:
    """``_for_training``, where any field may have been filled in from the map."""
    if true := [column for column in named if names_true_class(column)]:
        chosen = _distinct(true, fields, legend)
        rest = [column for column in named if column not in true]
        # A "ground_truth" that has nothing to do with any other class field may be a flag or an id.
        related = any(_related(fields[chosen[0]], fields[column], legend) for column in rest)
        return chosen if related else _distinct(chosen + rest, fields, legend)
    plain = _plain(named)
    first = (plain or _distinct(named, fields, legend))[0]
    rivals = [column for column in named if not (plain and _refines(fields[column], fields[first]))]
    differing = [c for c in others if _repeats(fields[c]) and not _refines(fields[c], fields[first])]
    rivals += [column for column in differing if _related(fields[column], fields[first], legend)]
    return _distinct(list(dict.fromkeys([first, *rivals])), fields, legend)


def _plain(columns: list[str]) -> list[str]:
    return [column for column in columns if column_key(str(column)) == "class"]


def _distinct(columns: Sequence[str], fields: dict[str, pd.Series], legend: Legend | None) -> list[str]:
    """``columns``, or only one if they are copies, or the codes and the names of the same classes."""
    first = fields[columns[0]]
    if all(fields[column].equals(first) for column in columns):
        return [columns[0]]
    alike = all(_refines(fields[column], first) and _refines(first, fields[column]) for column in columns)
    texts = [column for column in columns if not _is_numbers(fields[column])]
    if not (alike and _repeats(first) and len(texts) == 1):
        return list(columns)
    if legend is None or fields[texts[0]].isin([class_key(name) for name in legend.names]).any():
        return texts
    return _distinct([column for column in columns if column not in texts], fields, legend)


def _is_id(values: pd.Series) -> bool:
    return not _repeats(values) and (values != "").sum() > _FEW_ROWS


def _repeats(values: pd.Series) -> bool:
    return bool(values[values != ""].duplicated().any())


def _is_numbers(values: pd.Series) -> bool:
    return bool(pd.to_numeric(values[values != ""], errors="coerce").notna().all())


def _is_measure(column: str, values: pd.Series) -> bool:
    return bool(_MEASURE.search(column_key(str(column)))) and _is_numbers(values)


def _is_doubtful(column: str, values: pd.Series) -> bool:
    """A "cover" in numbers may be a percentage, and a "label" that never repeats a feature's name."""
    key = column_key(str(column))
    if "cover" in key and "land" not in key and _is_numbers(values):
        return True
    return _is_id(values)


def _refines(fine: pd.Series, coarse: pd.Series) -> bool:
    """Whether each value of ``fine`` goes with one value of ``coarse``, as a subclass does with its class."""
    return len(set(zip(fine, coarse, strict=True))) == fine.nunique()


def _related(values: pd.Series, chosen: pd.Series, legend: Legend) -> bool:
    """Whether two fields agree well beyond chance. A code agrees with the map's name for it."""
    names = {str(entry.code): class_key(entry.name) for entry in legend}
    values, chosen = (each.map(lambda key: names.get(key, key)) for each in (values, chosen))
    both = (values != "") & (chosen != "")
    if not both.any():
        return False
    uses = Counter(chosen[both])
    chance = sum(uses[key] * times for key, times in Counter(values[both]).items()) / both.sum() ** 2
    return bool((values == chosen)[both].mean() - chance >= _RELATED * (1 - chance))
