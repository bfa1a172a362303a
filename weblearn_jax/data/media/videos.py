"""Videos as a stream of frames."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from weblearn_jax.data.items import Media
from weblearn_jax.data.media.files import UnusableMedia, open_media

if TYPE_CHECKING:
    from PIL.Image import Image

FRAME_STEP = 5  # The OCL paper describes a video by the mean feature of every fifth frame.

# FFmpeg goes by content, and would follow a playlist named .mp4 to other files or to the network.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo"


def video_frames(media: Media) -> Iterator[Image]:
    """Frames 0, 5, 10 and so on, upright and in RGB: at least one, or else `UnusableMedia`."""
    try:
        import av
    except ImportError:
        raise UnusableMedia("videos need `pip install av`") from None

    # Before version 19, a title that is not in UTF-8 would fail the whole video.
    lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    frame = None
    with open_media(media, any_size=True) as file:
        try:
            with av.open(file, "r", options={"format_whitelist": _CONTAINERS}, **lenient) as video:
                frames = video.decode(video=0) if video.streams.video else iter(())
                for frame in itertools.islice(frames, 0, None, FRAME_STEP):
                    yield frame.to_image().rotate(frame.rotation, expand=True)
        except (av.FFmpegError, OSError, ValueError) as error:
            raise UnusableMedia("truncated or damaged video") from error
    if frame is None:
        raise UnusableMedia("a video without frames")
