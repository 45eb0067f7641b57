"""Type aliases for the arrays that all layers share."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Ints = NDArray[np.int64]
type Numbers = NDArray[np.integer | np.floating]
type Bools = NDArray[np.bool_]
type Seed = int | np.random.Generator | np.random.SeedSequence
