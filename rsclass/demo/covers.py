"""What lies on the simulated ground, and how it reflects light. The values are plausible, not measured."""

from dataclasses import dataclass

Spectrum = tuple[float, float, float, float, float]

BANDS = ("blue", "green", "red", "nir", "swir")
HAZE: Spectrum = (0.055, 0.032, 0.019, 0.009, 0.002)  # what the air adds to every pixel

LOAM: Spectrum = (0.095, 0.130, 0.165, 0.235, 0.290)
LITTER: Spectrum = (0.045, 0.062, 0.075, 0.150, 0.190)
MUD: Spectrum = (0.060, 0.085, 0.090, 0.110, 0.080)
CROP: Spectrum = (0.028, 0.078, 0.038, 0.440, 0.180)
CANOPY: Spectrum = (0.022, 0.056, 0.030, 0.300, 0.125)


@dataclass(frozen=True)
class Cover:
    """A surface whose reflectance is a blend of two spectra, such as soil and the crop that grows on it."""

    first: Spectrum
    second: Spectrum
    blend: tuple[float, float]  # the mean share of the second, in autumn and in late winter
    variety: float  # how much that share differs between parcels
    tint: float = 0.07  # how much brightness differs between parcels
    grain: float = 0.03  # how much it differs between neighbouring points
    height: float = 0.0  # metres, for shadows


COVERS = {
    "water": Cover((0.048, 0.062, 0.026, 0.014, 0.008), MUD, (0.22, 0.15), 0.09, grain=0.015),
    "sand": Cover((0.175, 0.210, 0.240, 0.290, 0.330), LOAM, (0.42, 0.35), 0.30, tint=0.02),
    "rock": Cover((0.115, 0.140, 0.162, 0.205, 0.262), CANOPY, (0.16, 0.12), 0.20, grain=0.12),
    "trees": Cover(LITTER, CANOPY, (0.84, 0.76), 0.15, grain=0.16, height=8),
    "fallow": Cover(LOAM, CROP, (0.11, 0.09), 0.09, tint=0.13),
    "grass": Cover(LOAM, CROP, (0.57, 0.45), 0.15, grain=0.06),
    # In autumn, wheat's fields are as bare as fallow ones, and rice is as green as sugarcane.
    "wheat": Cover(LOAM, CROP, (0.11, 0.80), 0.09, tint=0.10),
    "rice": Cover(LOAM, CROP, (0.80, 0.16), 0.13),
    "sugarcane": Cover(LITTER, CROP, (0.84, 0.58), 0.10, grain=0.05),
    "asphalt": Cover((0.068, 0.088, 0.081, 0.104, 0.125), LOAM, (0.15, 0.15), 0.08),
    "paving": Cover((0.170, 0.188, 0.200, 0.230, 0.255), LITTER, (0.22, 0.22), 0.19, grain=0.05),
    "roof": Cover(
        (0.195, 0.205, 0.210, 0.232, 0.255), (0.072, 0.095, 0.155, 0.205, 0.240), (0.50, 0.50), 0.32, 0.13,
        height=9,
    ),
}  # fmt: skip
NUMBERS = {name: number for number, name in enumerate(COVERS)}
