"""Values that programs write where they have no data, often without declaring them."""

import numpy as np

VOIDS = (-9999, -32767, -32768, -99999, -999999)


def type_limits(dtype: np.dtype) -> list[int]:
    """The least value of a signed integer type, and the greatest of any integer type."""
    if dtype.kind not in "iu":
        return []
    return [int(limit) for limit in (np.iinfo(dtype).min, np.iinfo(dtype).max) if limit]
