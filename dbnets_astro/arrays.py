"""The type of the plain arrays that everything below the units works on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
