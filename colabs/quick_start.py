# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Quick start
#
# Captioned photos go in, and a classifier for every word comes out. As it stands, this notebook
# uses the clip art that comes with the package. For your own photos, upload a folder or mount
# Drive, and give its path as `SOURCE`.

# %% tags=["install"]
# @title Install {display-mode: "form"}
# @markdown Give a git URL (`git+https://...`), or leave it empty to upload a wheel.
import importlib.metadata
import importlib.util
import os
import subprocess
import sys

PACKAGE = ""  # @param {type: "string"}


def versions():
    found = reversed(list(importlib.metadata.distributions()))  # The first on the path wins.
    return {each.name.lower().replace("_", "-"): each.version for each in found if each.name}


def install(*requirements):
    command = [sys.executable, "-m", "pip", "install", "--quiet", *requirements]
    return subprocess.run(command, capture_output=True, text=True)


if not importlib.util.find_spec("weblearn_jax"):
    if not PACKAGE:
        from google.colab import files

        [PACKAGE] = files.upload()
    # JAX must match its accelerator's plugin, and NumPy is already loaded: keep both if we can.
    before = versions()
    kept = [f"{name}=={before[name]}" for name in ("jax", "jaxlib", "numpy") if name in before]
    if install(PACKAGE, *kept).returncode:
        plugins = {"jax-cuda12-plugin": "cuda12", "jax-cuda13-plugin": "cuda13", "libtpu": "tpu"}
        with_plugin = [f"jax[{extra}]" for name, extra in plugins.items() if name in before]
        if (result := install(PACKAGE, *with_plugin)).returncode:
            raise RuntimeError(f"pip could not install {PACKAGE}:\n{result.stderr}")
    importlib.invalidate_caches()
    replaced = {
        name for name, version in versions().items() if before.get(name, version) != version
    }
    owners = importlib.metadata.packages_distributions() if replaced else {}
    loaded = {name for module in list(sys.modules) for name in owners.get(module, ()) if name}
    if replaced & {name.lower().replace("_", "-") for name in loaded}:
        print("A package in use was upgraded. Choose Run all again after the restart.", flush=True)
        os._exit(0)

import weblearn_jax

print("Running on", weblearn_jax.devices.describe())

# %% tags=["parameters"]
SOURCE = ""  # @param {type: "string"}
QUERY = "bird"  # @param {type: "string"}
FOLDER = "weblearn-quick-start"  # @param {type: "string"}
ENCODER = None  # The default, SigLIP 2. "facebook/dinov2-small" is lighter, and less accurate.

# %% [markdown]
# ## Embed the photos
#
# This is the slow step, so choose a GPU runtime if you can. The first run downloads the encoder.
# The features are saved, and a second run embeds only new photos.

# %%
from pathlib import Path

import matplotlib.pyplot as plt

from weblearn_jax.data.media.images import load_photo
from weblearn_jax.reporting import plots

source, folder = SOURCE or weblearn_jax.SAMPLE, Path(FOLDER)
store = weblearn_jax.embed(source, folder / "store", encoder=ENCODER)
print(f"{len(store.features):,} photos")

# %% [markdown]
# ## Train
#
# Photos in a `test` split are kept back to judge the model. Without one, the figures below come
# from the training photos and are too good.

# %%
has_splits = {"train", "test"} <= {item.split for item in store.items()}
train, test = ("train", "test") if has_splits else (None, None)
model = weblearn_jax.train(store.path, folder / "model", split=train)
result = weblearn_jax.evaluate(model, store.path, split=test)
print(f"{len(model.words):,} words; mAP {result.map:.1%}, where chance is {result.chance:.1%}")

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
plots.word_frequencies(model.words, model.counts, ax=left)
plots.ap_against_frequency(model.words, model.counts, result.average_precisions, ax=right)
plt.show()

# %% [markdown]
# ## Search and tag
#
# Neither looks at a caption. A query can be any word, or a phrase such as `food without fruit`.

# %%
media = {item.id: item.media for item in weblearn_jax.open_source(source).items()}
tags = dict(weblearn_jax.tag(model, store.path, split=test, top=3))
hits = weblearn_jax.search(model, store.path, QUERY, split=test, top=6)

_, axes = plt.subplots(1, len(hits), figsize=(12, 3), squeeze=False)
for ax, hit in zip(axes[0], hits, strict=True):
    ax.imshow(load_photo(media[hit.id]))
    ax.set_title("\n".join(f"{tag.word} {tag.score:.2f}" for tag in tags[hit.id]), parse_math=False)
    ax.set_axis_off()
plt.show()

# %% [markdown]
# ## Data that is already in memory
#
# Features and captions need no files. `from_images` does the same for PIL images or arrays.

# %%
features = store.features[:]
captions = [" ".join([*item.captions, *item.tags]) for item in store.items()]

photos = weblearn_jax.from_arrays(features, captions, ids=store.ids(), encoder=store.encoder.name)
print(weblearn_jax.search(weblearn_jax.train(photos), photos, QUERY, top=3))

# %% [markdown]
# ## Take it home
#
# Download the page and the model from the file browser. `weblearn tag MODEL PHOTOS` uses the model
# on any machine.

# %%
page = weblearn_jax.report(model, source, folder / "report.html", split=test)
print(page, folder / "model")
