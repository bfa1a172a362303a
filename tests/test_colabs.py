"""Runs the notebooks' cells in this process, which spares each a kernel's imports."""

import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import types
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest

from tests import tiny_encoders
from weblearn_jax import devices

FOLDER = Path(__file__).parents[1] / "colabs"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))


def cells(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    return notebook.cells


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Returns a notebook's variables, with `figures`, after overriding its parameters."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")

    def run(name, **parameters):
        variables = {"figures": []}

        def show():
            plt.gcf().canvas.draw()
            variables["figures"].append(plt.gcf())
            plt.close()

        monkeypatch.setattr(plt, "show", show)
        for number, cell in enumerate(cells(name)):
            if cell.cell_type == "code":
                exec(compile(cell.source, f"{name}[{number}]", "exec"), variables)
            if "parameters" in cell.metadata.get("tags", ()):
                assert parameters.keys() <= variables.keys()
                variables.update(parameters)
        return types.SimpleNamespace(**variables)

    return run


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_matches_its_source_and_holds_no_outputs(name):
    def contents(cells):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in cells]

    expected = contents(jupytext.read(FOLDER / f"{name}.py").cells)
    assert contents(cells(name)) == expected, "Run: jupytext --to ipynb --update colabs/*.py"
    assert not any(cell.get("outputs") for cell in cells(name))


def install_cell(name):
    [cell] = [cell for cell in cells(name) if "install" in cell.metadata.get("tags", ())]
    return cell.source


def test_the_notebooks_share_one_install_cell():
    assert len({install_cell(name) for name in NAMES}) == 1


@pytest.fixture
def install(monkeypatch):
    """Runs the install cell on a made-up runtime. Returns pip's arguments, then any restart."""

    def run(given, plugin, too_old=False):
        versions, calls = {"jax": "0.7.2", "numpy": "2.1.3", plugin: "0.7.2"}, []

        def pip(command, **_):
            calls.append(command[5:])
            refused = too_old and "jax==0.7.2" in command
            if too_old and not refused:
                versions.update(jax="9.0", numpy="9.0")
            return types.SimpleNamespace(returncode=refused)

        def distributions():
            return [types.SimpleNamespace(name=n, version=v) for n, v in versions.items()]

        files = types.SimpleNamespace(upload=lambda: {"uploaded.whl": b""})
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "google.colab", types.SimpleNamespace(files=files))
            patch.setattr(importlib.util, "find_spec", lambda name: None)
            patch.setattr(importlib.metadata, "distributions", distributions)
            patch.setattr(
                importlib.metadata, "packages_distributions", lambda: {"numpy": ["numpy"]}
            )
            patch.setattr(subprocess, "run", pip)
            patch.setattr(os, "_exit", lambda status: calls.append("restart"))
            exec(install_cell("ocl").replace('PACKAGE = ""', f"PACKAGE = {given!r}"), {})
        return calls

    return run


@pytest.mark.parametrize("given", ["", "git+file:///weblearn_jax"])
def test_the_install_cell_keeps_jax_and_numpy_and_names_the_device(given, install, capsys):
    calls = install(given, "jax_cuda12_plugin")
    assert calls == [[given or "uploaded.whl", "jax==0.7.2", "numpy==2.1.3"]]
    assert f"Running on {devices.describe()}" in capsys.readouterr().out


@pytest.mark.parametrize(("plugin", "extra"), [("jax_cuda12_plugin", "cuda12"), ("libtpu", "tpu")])
def test_a_jax_that_is_too_old_is_upgraded_with_its_plugin(plugin, extra, install):
    assert install("a.whl", plugin, too_old=True)[1:] == [["a.whl", f"jax[{extra}]"], "restart"]


def test_quick_start(execute, tmp_path):
    encoder = str(tiny_encoders.write_siglip(tmp_path / "encoder"))
    found = execute("quick_start", ENCODER=encoder)
    assert found.result.photos < found.model.photos < len(found.store.features)
    assert found.result.map > found.result.chance
    assert len(found.figures) == 2
    assert "data:image" in found.page.read_text()


def test_ocl(execute):
    found = execute("ocl", PHOTOS=1024, FEATURES=32, WORDS=30, RANK=8, BATCH=64)
    assert min(found.curve[-1], found.solved) > found.curve[0] > found.truth.mean()
    assert found.maps.shape == (4, 4) and np.ptp(found.maps) > 0.01
    assert len(found.figures) == 2


def test_smil_pi(execute):
    found = execute("smil_pi")
    assert found.precisions["sMIL-PI"] > found.precisions["sMIL"]
    assert found.precisions["sMIL-PI-DA"] > found.precisions["not adapted"] + 0.2
    assert len(found.figures) == 3


def test_gradients(execute):
    found = execute("gradients", STEPS=40)
    assert found.learning[-1, 0] < found.tuning[-1, 0] < found.tuning[0, 0]
    assert found.learning[-1, 1] > found.tuning[0, 1] + 0.03
    assert len(found.figures) == 1
