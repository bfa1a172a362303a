import functools
import itertools
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads

import weblearn_jax
from tests.jaxprs import equations
from weblearn_jax import mil, ocl, sweep
from weblearn_jax.core import float64, lapack, linalg
from weblearn_jax.data import synthetic

RANDOM = np.random.default_rng(0)
FACTORS = RANDOM.standard_normal((2, 3, 4, 9), np.float32)
MATRICES = FACTORS @ FACTORS.swapaxes(-1, -2)
on_a_cpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="Accelerators do batch.")


def batched_calls(function, *arguments):
    names = {"cholesky", "triangular_solve", "eigh", "svd", "qr", "lu"}
    calls = [each for each in equations(function, *arguments) if each.primitive.name in names]
    assert calls
    return [call for call in calls if call.invars[0].aval.ndim > 2]


def solve(matrix, right):
    return linalg.solve_factored(linalg.cholesky(matrix), right)


AXES = [(0, 0), (0, None), (None, 0)]


@pytest.mark.parametrize("columns", [(), (2,)])
@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(AXES, AXES)))
def test_nested_maps_of_a_solve_equal_numpys(outer, inner, columns):
    rights = RANDOM.standard_normal((2, 3, 4, *columns), np.float32)
    given, broadcast = [], []
    for whole, *axes in zip((MATRICES, rights), outer, inner, strict=True):
        given.append(whole[tuple(0 if axis is None else slice(None) for axis in axes)])
        broadcast.append(whole[tuple(slice(1 if axis is None else None) for axis in axes)])
    matrices, rights = broadcast
    expected = np.linalg.solve(matrices, rights.reshape(*rights.shape[:3], -1))
    mapped = jax.vmap(jax.vmap(solve, inner), outer)
    np.testing.assert_allclose(mapped(*given).reshape(expected.shape), expected, atol=1e-4)
    assert jax.default_backend() != "cpu" or not batched_calls(mapped, *given)


def test_decompositions_under_a_map_equal_numpys():
    values = np.linalg.eigvalsh(MATRICES[0])
    np.testing.assert_allclose(jax.vmap(lapack.eigh)(MATRICES[0])[0], values, rtol=1e-4)
    np.testing.assert_allclose(jax.vmap(lapack.svd)(MATRICES[0])[1], values[:, ::-1], rtol=1e-4)
    np.testing.assert_allclose(np.matmul(*jax.vmap(lapack.qr)(MATRICES[0])), MATRICES[0], atol=1e-4)


def test_a_solve_can_be_differentiated():
    matrix, right = MATRICES[0, 0], np.ones(4, np.float32)

    def energy(shift):
        return jnp.sum(right * solve(matrix + shift * jnp.eye(4), right))

    expected = -np.sum(np.linalg.solve(matrix, right) ** 2)
    np.testing.assert_allclose(jax.grad(energy)(0.0), expected, rtol=1e-4)


@pytest.mark.parametrize("factorise", [solve, lambda a, b: lapack.eigh(a)[1][0] ** 2 @ b])
def test_derivatives_equal_differences_and_make_no_batched_call(factorise):
    def function(factor):
        return factorise(jnp.matmul(factor, factor.T), jnp.arange(4, dtype=factor.dtype))

    with float64.scope():
        check_grads(function, (FACTORS[0, 0].astype(float),), order=1)
        mapped = jax.vmap(jax.grad(lambda factor: function(factor).sum()))
        assert jax.default_backend() != "cpu" or not batched_calls(mapped, FACTORS[0])


@on_a_cpu
def test_many_concepts_at_once_make_no_batched_call():
    photos = RANDOM.standard_normal((3, 20, 5))
    problems = sweep.stack([mil.problem(*photos, bag_size=4)] * 2)
    with float64.scope():
        fit = jax.vmap(functools.partial(mil.smil_pi, hyper=mil.Hyper()))
        assert not batched_calls(fit, problems)


@on_a_cpu
def test_a_sweep_of_ocl_makes_no_batched_call():
    key, batch = jax.random.key(0), ocl.Batch(*synthetic.arrays(16, 12, 9))

    def learn(hyper):
        state = ocl.fit(key, *batch, num_words=9, rank=4, ridge=hyper.ridge, hyper=hyper)
        return ocl.update(state, batch)

    assert not batched_calls(jax.vmap(learn), sweep.grid(ocl.Hyper(), ridge=[1.0, 2.0]))


def test_nothing_else_calls_lapack():
    direct = re.compile(r"(jax\.lax|jax\.scipy)\.linalg|jnp\.linalg\.(?!norm|multi_dot)")
    files = Path(weblearn_jax.__file__).parent.rglob("*.py")
    assert [file.name for file in files if direct.search(file.read_text())] == ["lapack.py"]
