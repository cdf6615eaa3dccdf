"""The fields of a file of suggested sites, by which its rows are known when they come back as labels."""

import geopandas as gpd
import numpy as np
import pandas as pd

from rsclass.io.csv import find_column

RANK, CLASS, REASON = "rank", "class", "reason"
# A reason starts with one of these.
TYPICAL, NOVEL, RARE = "Typical of", "Unlike any sample", "May be the rare class"


def site_reasons(frame: gpd.GeoDataFrame) -> pd.Series:
    """Each row's text in the field ``REASON``, if there is one."""
    column = find_column(frame.columns, REASON)
    return (frame[column] if column else pd.Series(None, frame.index)).astype("string")


def suggested_rows(frame: gpd.GeoDataFrame) -> np.ndarray:
    """Which rows are suggested sites. Those that the analyst added to the same file have no such reason."""
    return site_reasons(frame).str.startswith((TYPICAL, NOVEL, RARE), na=False).to_numpy(bool)
