"""Bringing a photo's colours to sRGB, which is what encoders were trained on."""

from __future__ import annotations

import functools
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageCms import ImageCmsTransform


def to_srgb(photo: Image, profile: bytes | None) -> Image:
    """An RGB or CMYK photo in sRGB. With no profile that suits it, it is returned as it is."""
    transform = _transform(profile, photo.mode) if isinstance(profile, bytes) else None
    return transform.apply(photo) if transform else photo


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (own.profile.profile_description or "").startswith("sRGB"):
            return None
        return ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):  # Viewers ignore a broken profile too.
        return None
