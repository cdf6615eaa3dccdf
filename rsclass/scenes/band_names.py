"""What bands are called, so that the same band gets the same name in every scene."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

SPECTRAL = {  # in spectral order
    "blue": r"blue?",
    "green": r"green|grn",
    "red": r"red",
    "nir": r"nir|near ?infra ?red|near ir",
    "swir": r"swir ?(1|16)?",
    "swir2": r"swir ?(2|22)",
}
_FILLER = r"(b|band)?\d*(nm|um)?|sr|toa|reflectance|in|pixel|interleave"
_CODE = r"(?<![a-z])(?:b|band)0*(\d{1,3}a?)(?![a-z\d])"
_OTHER_OPTICAL = r"coastal|yellow|red ?edge ?\d?|nir ?(narrow|\d+)|infra ?red|ir"


def code(text: str) -> str:
    """One spelling for band codes: b04, BAND4 and 4 are all B4. Other text is only put in upper case."""
    return re.sub(r"^(?:BAND|B)?[ _-]?0*(?=\d)", "B", text.upper())


def key(name: str) -> str:
    """A name as it is compared: case and the zero in B04 do not count."""
    return re.sub(r"^b0+(?=\d)", "b", name.casefold())


def band_code(name: str) -> str | None:
    """The sensor's code in a band's name: B4 for SR_B4, B04 or B4_median. A count, as in band4, is none."""
    found = re.search(_CODE, name, re.I)
    return f"B{found[1].upper()}" if found and not re.match(r"band\d", name) else None


def without_optical_band(name: str) -> str | None:
    """What the name of an optical band says besides the band, such as its date. None for other names."""
    if re.search(r"\.\d$", name):  # red.2 is the second band of the file for red, which may be its alpha
        return None
    words = re.sub(r"[\W_]+", " ", name.lower())
    pattern = _CODE if band_code(name) else rf"\b({'|'.join([_OTHER_OPTICAL, *SPECTRAL.values()])})\b"
    rest, count = re.subn(pattern, " ", words, count=1)
    return " ".join(rest.split()) if count else None


def spectral(text: str) -> str | None:
    """The common name of the band that ``text`` describes, such as nir for "Band 4 - Near InfraRed"."""
    words = re.sub(r"[\W_]+", " ", text.lower()).strip()
    for name, pattern in reversed(SPECTRAL.items()):
        before, *rest = re.split(rf"\b(?:{pattern})\b", words, maxsplit=1)
        if rest and all(re.fullmatch(_FILLER, word) for word in f"{before} {rest[-1]}".split()):
            return name
    return None


def counts_only(name: str) -> bool:
    """Whether a name merely numbers its band."""
    return bool(re.fullmatch(r"band\d+(of\d+)?|B\d+", name))


def distinctive(texts: Sequence[str]) -> list[str]:
    """Each text without the words and numbers that all of them start and end with."""
    tokens = [re.findall(r"\d+A\b|\d+|[^\W\d_]+|[\W_]", text) for text in texts]
    start = _in_common(tokens)
    end = _in_common([row[start:][::-1] for row in tokens])
    return ["".join(row[start : len(row) - end]).strip("_-. ") for row in tokens]


def shared_start(texts: Sequence[str]) -> str:
    """What all of ``texts`` start with."""
    return texts[0][: _in_common(texts)]


def _in_common(rows: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))


def from_descriptions(descriptions: Sequence[str | None]) -> list[str]:
    """Names for the bands of one file. A band without a description of its own is counted: band3."""
    texts = [" ".join((text or "").split()) for text in descriptions]
    parts = distinctive(texts)
    # A date or scene id that they share, as in LT05_1988_B1, differs in the next scene.
    if all(parts) and any(number not in parts[0] for number in re.findall(r"\d{4,}", texts[0])):
        texts = [_plain(part) for part in parts]
    texts = [re.sub(r"(?i)^(?:band|layer)[ _.]?0*(\d+)$", r"band\1", text) for text in texts]
    common = [spectral(text) for text in texts]
    names = [
        name if name and common.count(name) == 1 else text for name, text in zip(common, texts, strict=True)
    ]
    return _unique(names)


def from_files(stems: Sequence[str], descriptions: Sequence[str | None]) -> list[str]:
    """Names for files of one band each, from what tells them apart: GewataB4 and Gewata2020B4 are both B4."""
    described = [spectral(text or "") or "" for text in descriptions]
    for names in (described, [_plain(part) for part in distinctive(stems)]):
        if all(names) and len({key(name) for name in names}) == len(names):
            return names
    return from_descriptions(descriptions)


def _plain(part: str) -> str:
    numbered = re.fullmatch(r"(?i)(?:band|b)?[ _-]?\d+A?", part)
    return spectral(part) or (code(part) if numbered else part)


def _unique(names: Sequence[str]) -> list[str]:
    counted = [f"band{number}" for number in range(1, len(names) + 1)]
    times = Counter(map(key, names))
    usable = [name and times[key(name)] == 1 for name in names]
    result = [name if keep else other for name, keep, other in zip(names, usable, counted, strict=True)]
    return result if len(set(map(key, result))) == len(result) else counted
