"""From files to features, with decoding overlapped with the network."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from weblearn_jax.core.errors import InputError
from weblearn_jax.data.ahead import map_ahead, usable_cores
from weblearn_jax.data.items import Media
from weblearn_jax.data.media.files import UnusableMedia
from weblearn_jax.data.media.images import is_video, load_photo
from weblearn_jax.data.media.videos import video_frames
from weblearn_jax.encoders.image_model import ImageModel
from weblearn_jax.encoders.preprocess import Square

if TYPE_CHECKING:
    from weblearn_jax.encoders.image_encoder import ImageEncoder

_Block = tuple[list[str], np.ndarray]  # Keys, and a row of features for each.


class Embedder:
    """Imports JAX and builds the network only once there is a usable photo to embed."""

    def __init__(self, model: ImageModel) -> None:
        self._model = model
        self.problems: dict[str, str] = {}  # By key, why a file gave no features.

    def embed(self, files: Mapping[str, Media]) -> Iterator[_Block]:
        """Each usable file's features with its key, a few at a time."""
        videos = {key: media for key, media in files.items() if is_video(media)}
        yield from self._embed_photos({key: files[key] for key in files if key not in videos})
        for key, media in videos.items():
            try:
                frames = map(self._model.preprocessing.square, video_frames(media))
                yield [key], np.concatenate(list(self._features(frames))).mean(0, keepdims=True)
            except UnusableMedia as error:
                self.problems[key] = str(error)

    def _embed_photos(self, files: Mapping[str, Media]) -> Iterator[_Block]:
        waiting: collections.deque[str] = collections.deque()

        def squares() -> Iterator[Square]:
            workers = min(usable_cores(), 32)
            decoded = map_ahead(self._decode, files.values(), workers, ahead=8 * workers)
            for key, result in zip(files, decoded, strict=True):
                if isinstance(result, str):
                    self.problems[key] = result
                else:
                    waiting.append(key)
                    yield result

        for block in self._features(squares()):
            yield [waiting.popleft() for _ in block], block

    def _decode(self, media: Media) -> Square | str:
        preprocessing = self._model.preprocessing
        try:
            return preprocessing.square(load_photo(media, preprocessing.decode_side))
        except UnusableMedia as error:
            return str(error)

    def _features(self, squares: Iterable[Square]) -> Iterator[np.ndarray]:
        stream = iter(squares)
        if (first := next(stream, None)) is None:
            return
        for block in self._network.features(itertools.chain([first], stream)):
            if not (np.abs(block) <= np.finfo(np.float16).max).all():
                raise InputError(
                    f"{self._model.name} gives features that are NaN or too large to store. "
                    "Its weights are damaged; download it again."
                )
            yield block

    @functools.cached_property
    def _network(self) -> "ImageEncoder":
        from weblearn_jax.encoders.image_encoder import ImageEncoder

        return ImageEncoder(self._model)
