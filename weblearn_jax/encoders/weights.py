"""The files of a pretrained model, from a local folder or by its Hugging Face name."""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from weblearn_jax.core.errors import InputError

CONFIG = "config.json"
WEIGHTS = "model.safetensors"

_log = logging.getLogger(__name__)


class Pretrained:
    """One model. The network is used only for a file that is not on this machine yet."""

    def __init__(self, name: str | os.PathLike, model_type: str) -> None:
        folder = Path(name).expanduser()
        self._folder = folder.resolve() if folder.is_dir() else None
        self.name = str(self._folder or name)
        self.config = self.read_json(CONFIG)
        found = (self.config.get("model_type"), self.config.get("hidden_act", "gelu"))
        if found != (model_type, "gelu"):
            raise InputError(
                f"{self.name} is a {found[0]!r} model with {found[1]!r} activations, but this "
                f"encoder must be a {model_type!r} model with 'gelu'. Name another one."
            )

    def file(self, filename: str) -> Path:
        if self._folder is None:
            return _fetch(self.name, filename)
        if not (self._folder / filename).is_file():
            raise InputError(
                f"{self._folder / filename} is missing. Fill the folder with "
                "`hf download NAME --local-dir FOLDER`, or give a Hugging Face name."
            )
        return self._folder / filename

    def read_json(self, filename: str) -> dict[str, Any]:
        path = self.file(filename)
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise damaged(path, error) from error

    def tensors(self) -> "Tensors":
        return Tensors(self.file(WEIGHTS), prefix=f"{self.config['model_type']}.")


class Tensors:
    """PyTorch's weights by name, in float32."""

    def __init__(self, path: Path, prefix: str) -> None:
        self._path = path
        try:
            self._file = safetensors.safe_open(path, "numpy")
        except safetensors.SafetensorError as error:
            raise damaged(path, error) from error
        # A model with a task head has a prefix; early BERT models name their norms differently.
        self._keys = {
            key.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): key
            for key in self._file.offset_keys()
        }

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._keys:
            raise damaged(self._path, f"it has no tensor {name}")
        return self._file.get_tensor(self._keys[name]).astype(np.float32, copy=False)

    def dense(self, names: Sequence[str], scale: np.ndarray | float = 1.0) -> dict[str, np.ndarray]:
        """One layer whose output is these layers' outputs side by side, times `scale`."""
        weight, bias = (
            np.concatenate([self[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )
        return {"kernel": (weight.T * scale).T, "bias": bias * scale}

    def norm(self, name: str) -> dict[str, np.ndarray]:
        return {"scale": self[f"{name}.weight"], "bias": self[f"{name}.bias"]}


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). Delete it and download the model again.")


def _fetch(name: str, filename: str) -> Path:
    import huggingface_hub
    from huggingface_hub.errors import HFValidationError

    try:
        cached = huggingface_hub.try_to_load_from_cache(name, filename)
        if isinstance(cached, str):
            return Path(cached)
        if filename == WEIGHTS:
            _log.info("Downloading %s; this happens once.", name)
        return Path(huggingface_hub.hf_hub_download(name, filename))
    except HFValidationError:
        raise InputError(
            f"The encoder {name} is neither a folder nor a Hugging Face name such as owner/model."
        ) from None
    except Exception as error:  # The kinds depend on the client's version and its HTTP library.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name} is not a folder, and its {filename} could not be had from Hugging Face "
            f"({cause}). Check the name and the connection, or run `hf download {name} "
            "--local-dir FOLDER` on a connected machine and name a copy of that folder."
        ) from error
