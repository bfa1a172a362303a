# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Online Collaborative Learning, step by step
#
# OCL (Zhang and others, CVPR 2016) gives each photo a code $v$ that must both explain its words
# $y$ and follow from its features $x$:
#
# $$\|y - Uv\|^2 + \alpha \|v - W^\top x\|^2 + \beta (\|v\|^2 + \|U\|^2 + \|W\|^2)$$
#
# Each batch updates $W$ and $U$ in closed form, so there is no learning rate and one pass is
# enough. A new photo's scores are $U W^\top x$.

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
PHOTOS, FEATURES, WORDS = 8192, 128, 100
RANK, BATCH = 100, 256

# %% [markdown]
# ## Data
#
# These photos are made up, so nothing is downloaded. Yours need the same two arrays: features at
# unit length, and word ids padded with -1.

# %%
import functools

import jax
import matplotlib.pyplot as plt
import numpy as np

from weblearn_jax import metrics, ocl, sweep
from weblearn_jax.data import synthetic

features, words = synthetic.arrays(PHOTOS, FEATURES, WORDS)
held_features, held_words = synthetic.arrays(PHOTOS // 4, FEATURES, WORDS, seed=1)
truth = (held_words[:, :, None] == np.arange(WORDS)).any(1)
print(features.shape, words[0])


@jax.jit
def held_out_map(model):
    return metrics.mean_average_precision(ocl.scores(model, held_features), truth).value


# %% [markdown]
# ## Online updates
#
# `update` is a pure function from a state and a batch to the next state. A model can be read off
# at any time.

# %%
key = jax.random.key(0)
shape = {"num_features": FEATURES, "num_words": WORDS, "rank": RANK, "batch_size": BATCH}
state, curve = ocl.init(key, ocl.Hyper(alpha=1.0, beta=1e-4), **shape), []
for start in range(0, PHOTOS, BATCH):
    rows = slice(start, start + BATCH)
    state, info = ocl.update(state, ocl.Batch(features[rows], words[rows]))
    curve.append(float(held_out_map(ocl.model(state))))
print(f"mAP {curve[-1]:.1%} after one pass; the last batch's loss was {info.loss:.2f}")

# %% [markdown]
# ## All at once
#
# `fit`, which is behind `weblearn train`, adds up sums in its one pass and then solves for the
# best model. It returns the same kind of state, so `update` can carry on from there. Lower `RANK`,
# and the online model falls far behind: it learns only slowly which directions matter.

# %%
solved = float(held_out_map(ocl.model(ocl.fit(key, features, words, num_words=WORDS, rank=RANK))))

plt.plot(BATCH * np.arange(1, len(curve) + 1), curve, label="update, batch by batch")
plt.axhline(solved, color="black", linestyle="--", label="fit, on all the photos")
plt.gca().set(xlabel="photos seen", ylabel="held-out mAP")
plt.legend()
plt.show()

# %% [markdown]
# ## A sweep
#
# The settings live in the state, so a sweep is a `vmap` over a whole pass. `feature_prior` holds
# the penalty on $W$ fixed, which lets all 16 settings share the largest matrix, the inverse of
# $X^\top X$. Without it, that penalty is $\beta / \alpha$ and each setting keeps its own.


# %%
def one_pass(batches, hyper):
    state = ocl.init(key, hyper, feature_prior=1e-3, **shape)
    state, _ = jax.lax.scan(ocl.update, state, batches)
    return held_out_map(ocl.model(state))


alphas, betas = [0.01, 0.1, 1.0, 10.0], [1e-4, 1e-3, 1e-2, 1e-1]
batches = ocl.Batch(*(x.reshape(-1, BATCH, x.shape[1]) for x in (features, words)))
grid = sweep.grid(ocl.Hyper(), alpha=alphas, beta=betas)
maps = sweep.run(functools.partial(one_pass, batches), grid).reshape(len(alphas), len(betas))

plt.colorbar(plt.imshow(maps), label="held-out mAP")
plt.xticks(range(len(betas)), betas)
plt.yticks(range(len(alphas)), alphas)
plt.gca().set(xlabel="beta", ylabel="alpha")
plt.show()
