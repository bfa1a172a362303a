"""JPEG files for benchmarks."""

import numpy as np
import PIL.Image

_DISTINCT = 64


def write_jpegs(folder, count, width=640, height=480):
    """Noise with a photo's 1/f spectrum, so that the files cost as much to decode as photos."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    random = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for number in range(min(count, _DISTINCT)):
        phases = np.exp(2j * np.pi * random.random((3, *frequency.shape)))
        channels = np.fft.irfft2(phases / frequency, (height, width))
        pixels = 128 + 50 * channels.transpose(1, 2, 0) / channels.std()
        photo = PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        photo.save(folder / f"{number}.jpg", quality=85)
    for number in range(_DISTINCT, count):
        (folder / f"{number}.jpg").write_bytes((folder / f"{number % _DISTINCT}.jpg").read_bytes())
    return folder
