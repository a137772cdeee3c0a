"""Names for the array types that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]  # not narrowed, since OpenCV types every result as any number
Mask: TypeAlias = NDArray[np.bool_]
