"""From a decoded photo to the square of pixels that the network sees."""

from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import UInt8

Crop = UInt8[np.ndarray, "side side 3"]


class Preprocessing(NamedTuple):
    """Stores and models record these fields, and a change in any makes features incomparable."""

    shortest_side: int
    crop_side: int
    mean: list[float]
    deviation: list[float]
    resampling: str = "bicubic"
    pooling: str = "class token, mean patch token"

    @property
    def decode_side(self) -> int:
        """How far a JPEG's decoder may shrink it. The margin hides the decoder's coarse filter."""
        return 2 * self.shortest_side

    def crop(self, photo: PIL.Image.Image) -> Crop:
        """Resizes the shorter side and takes the centre. Only the centre is ever resampled."""
        starts, ends = [], []
        for side in photo.size:
            resized = self.shortest_side * side // min(photo.size)
            margin = (resized - self.crop_side) // 2
            starts.append(margin * side / resized)
            ends.append((margin + self.crop_side) * side / resized)
        box = (starts[0], starts[1], ends[0], ends[1])
        resampling = PIL.Image.Resampling[self.resampling.upper()]
        return np.asarray(photo.resize((self.crop_side, self.crop_side), resampling, box))
