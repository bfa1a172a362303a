"""What can be known about an image encoder without importing JAX or building the network."""

import hashlib
import os

from weblearn_jax.data.features import EncoderSpec
from weblearn_jax.encoders.preprocess import Preprocessing
from weblearn_jax.encoders.weights import WEIGHTS, Pretrained, damaged

DEFAULT_ENCODER = "facebook/dinov2-small"

_PREPROCESSOR = "preprocessor_config.json"


class ImageModel(Pretrained):
    """The files of a DINOv2 model."""

    def __init__(self, name: str | os.PathLike | None = None) -> None:
        super().__init__(name or DEFAULT_ENCODER, "dinov2")
        self.num_features: int = 2 * self.config["hidden_size"]
        settings = self.read_json(_PREPROCESSOR)
        try:
            self.preprocessing = Preprocessing(
                shortest_side=settings["size"]["shortest_edge"],
                crop_side=settings["crop_size"]["height"],
                mean=settings["image_mean"],
                deviation=settings["image_std"],
            )
        except (KeyError, TypeError) as error:
            raise damaged(self.file(_PREPROCESSOR), repr(error)) from error
        with self.file(WEIGHTS).open("rb") as weights:
            checksum = hashlib.file_digest(weights, "sha256").hexdigest()
        self.spec = EncoderSpec(self.name, f"sha256:{checksum}", self.preprocessing._asdict())


def encoder_spec(name: str | os.PathLike | None = None) -> EncoderSpec:
    """What a store embedded with this encoder would record."""
    return ImageModel(name).spec
