"""Array aliases."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer]
type Mask = NDArray[np.bool_]
type Seed = int | np.random.Generator | np.random.RandomState | None
