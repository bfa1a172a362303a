"""Runs the notebooks' cells in this process, which spares each a kernel's imports."""

import importlib.util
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
from tests.quick_compilation import quick_compilation  # noqa: F401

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


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("given", ["", "git+file:///weblearn_jax"])
def test_the_install_cell_takes_a_url_or_an_uploaded_wheel(name, given, monkeypatch):
    [cell] = [cell for cell in cells(name) if "install" in cell.metadata.get("tags", ())]
    files, commands = types.SimpleNamespace(upload=lambda: {"uploaded.whl": b""}), []
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "google.colab", types.SimpleNamespace(files=files))
        patch.setattr(importlib.util, "find_spec", lambda name: None)
        patch.setattr(subprocess, "run", lambda command, check: commands.append(command))
        exec(cell.source.replace('PACKAGE = ""', f"PACKAGE = {given!r}"), {})
    assert commands == [
        [sys.executable, "-m", "pip", "install", "--quiet", given or "uploaded.whl"]
    ]


def test_quick_start(execute, tmp_path):
    encoder = str(tiny_encoders.write_dinov2(tmp_path / "encoder"))
    found = execute("quick_start", ENCODER=encoder, TEXT_ENCODER="none")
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
