"""What is where on a scanner's screen, found when first asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonomap.imaging.results import Box


@dataclass(frozen=True, eq=False)
class Screen:
    grey: NDArray[Any]
    given: Box | None = None

    @cached_property
    def area(self) -> Box:
        return self.given or (0, 0, self.grey.shape[1], self.grey.shape[0])

    @cached_property
    def footprint(self) -> NDArray[np.bool_]:
        x0, y0, x1, y1 = self.area
        inside = np.zeros(self.grey.shape, dtype=np.bool_)
        inside[y0:y1, x0:x1] = True
        return inside

    @cached_property
    def marks(self) -> NDArray[np.bool_]:
        return np.zeros(self.grey.shape, dtype=np.bool_)
