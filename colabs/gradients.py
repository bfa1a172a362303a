# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Gradients through the QP
#
# sMIL-PI solves a quadratic program, and its solution is a differentiable function of everything
# that went in. So the solver can be a layer: this notebook tunes C and gamma by gradient descent
# on a validation loss, and then learns the features themselves with Flax and Optax.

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
STEPS = 100

# %% [markdown]
# ## Data
#
# The photos are made up. The concept lies along two of their ten features, and the rest are
# noise. The later a bag, the more of its hits are wrong, and the more its text says so.

# %%
import flax.linen as nn
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import optax
from sklearn.metrics import average_precision_score

from weblearn_jax import float64_scope, mil

random = np.random.default_rng(0)
BAGS, BAG_SIZE, FEATURES = 20, 3, 10


def photos(is_relevant):
    rows = random.normal(0, 1.5, (len(is_relevant), FEATURES))
    rows[:, :2] = random.normal(0, 0.6, (len(rows), 2)) + np.where(is_relevant, 0.5, -0.5)[:, None]
    return rows


is_right = random.random(BAGS * BAG_SIZE) > np.linspace(0, 0.9, BAGS).repeat(BAG_SIZE)
positives, negatives = photos(is_right), photos(np.zeros(40, bool))
text = np.where(is_right, 0.0, 1.0)[:, None] + random.normal(0, 0.2, (len(is_right), 1))
truth = np.arange(400) < 200
validation, test = photos(truth), photos(truth)

# %% [markdown]
# ## The model
#
# A small network adds to each photo's features, and starts by adding nothing. `mil.problem` takes
# traced features, so the gradient passes from the loss, through the QP and the kernel, to the
# network. The settings are held as logarithms, which keeps them positive.


# %%
class FeatureMap(nn.Module):
    @nn.compact
    def __call__(self, rows):
        hidden = nn.tanh(nn.Dense(16)(rows))
        both = jnp.hstack([rows, hidden])
        return rows + nn.Dense(rows.shape[1], kernel_init=nn.initializers.zeros)(both)


def loss(parameters):
    """A smooth share of misranked validation pairs. The test photos are scored only for show."""
    mapped = [
        FeatureMap().apply(parameters["network"], rows)
        for rows in (positives, negatives, validation, test)
    ]
    settings = jax.tree.map(jnp.exp, parameters["settings"])
    problem = mil.problem(*mapped[:2], text, BAG_SIZE)
    model, info = mil.smil_pi(problem, mil.Hyper(sigma=1.0, **settings))
    values, test_values = (mil.decision(model, rows) for rows in mapped[2:])
    leads = (values[truth, None] - values[~truth]) / values.std()
    return jax.nn.softplus(-2 * leads).mean(), (test_values, info.converged)


with_gradient = jax.jit(jax.value_and_grad(loss, has_aux=True))


def descend(parameters, part, learning_rate):
    """Adam on one part of the parameters. Returns them all, and the curves of loss and test AP."""
    optimiser, curves = optax.adam(learning_rate), []
    state = optimiser.init(parameters[part])
    update = jax.jit(optimiser.update)
    with float64_scope():  # Around jit and grad. On a TPU it moves the work to the CPU.
        for _ in range(STEPS):
            (value, (test_values, converged)), gradient = with_gradient(parameters)
            assert converged
            curves.append([float(value), average_precision_score(truth, np.asarray(test_values))])
            change, state = update(gradient[part], state)
            parameters = parameters | {part: optax.apply_updates(parameters[part], change)}
    return parameters, np.array(curves)


# %% [markdown]
# ## C and gamma by gradient
#
# Three numbers would also yield to a grid. The gradient's cost does not grow with their number.

# %%
network = FeatureMap().init(jax.random.key(0), validation.astype(np.float32))
start = {"c1": 3.0, "c2": 2.0, "gamma": 10.0}
logarithms = {name: np.log(value, dtype=np.float32) for name, value in start.items()}
parameters = jax.device_get({"network": network, "settings": logarithms})
parameters, tuning = descend(parameters, "settings", 0.1)
print({name: round(float(np.exp(value)), 2) for name, value in parameters["settings"].items()})

# %% [markdown]
# ## A feature map through the QP
#
# Now the network's 446 weights move, and the QP is solved afresh at every step. The network learns
# to shrink the features that are noise.

# %%
parameters, learning = descend(parameters, "network", 0.003)
print(f"Test AP: {tuning[0, 1]:.1%} at the start, {tuning[-1, 1]:.1%} after tuning,", end=" ")
print(f"{learning[-1, 1]:.1%} with the learned features")

_, axes = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
for ax, name, first, second in zip(
    axes, ["validation loss", "test AP"], tuning.T, learning.T, strict=True
):
    ax.plot(first, label="C1, C2 and gamma")
    ax.plot(np.arange(STEPS, 2 * STEPS), second, label="the feature map")
    ax.set(xlabel="step", ylabel=name)
ax.legend()
plt.show()
