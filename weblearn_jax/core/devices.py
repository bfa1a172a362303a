"""Splitting arrays over this process's devices. With one device, nothing here has any effect."""

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def local_mesh() -> Mesh:
    """The local devices of the default device's kind, which float64 work changes on a TPU."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    return Mesh(np.array(jax.local_devices(backend=getattr(default, "platform", default))), AXIS)


def by_rows() -> NamedSharding:
    return NamedSharding(local_mesh(), PartitionSpec(AXIS))


def replicated() -> NamedSharding:
    return NamedSharding(local_mesh(), PartitionSpec())


def filled(rows: int) -> int:
    """The next number of rows that the devices can share equally."""
    return rows + -rows % local_mesh().size


def split_rows(array: np.ndarray, padding: int = 0) -> jax.Array:
    """Each device takes a share of the rows, which are padded if need be."""
    if extra := filled(len(array)) - len(array):
        widths = [(0, extra)] + [(0, 0)] * (array.ndim - 1)
        array = np.pad(array, widths, constant_values=padding)
    return jax.device_put(array, by_rows())
