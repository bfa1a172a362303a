"""Small photos and videos for tests."""

import json

import numpy as np
import PIL.Image
import pytest


def random_pixels(seed, height=32, width=32):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return np.asarray(PIL.Image.fromarray(blocks).resize((width, height)))


def write_photo(path, seed):
    PIL.Image.fromarray(random_pixels(seed)).save(path)


def write_photo_folder(folder, count):
    """Photos 00.png, 01.png and so on, captioned with their number; every third is for testing."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "metadata.jsonl").open("w") as lines:
        for number in range(count):
            name, split = f"{number:02}.png", "train" if number % 3 else "test"
            write_photo(folder / name, number)
            record = {"file_name": name, "text": f"photo {number}", "split": split}
            print(json.dumps(record), file=lines)
    return folder


def write_video(path, frames, rotation=0):
    """Writes the frames without loss, or skips the test if the video extra is not installed."""
    av = pytest.importorskip("av")
    with av.open(path, "w", format="mov") as video:
        stream = video.add_stream("png", rate=10)
        stream.height, stream.width, stream.pix_fmt = *frames[0].shape[:2], "rgb24"
        if rotation:
            stream.set_display_rotation(rotation)  # Anticlockwise degrees.
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())
    return path
