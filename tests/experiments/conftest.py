import csv
import importlib

import pytest
from absl import flags
from absl.testing import flagsaver

from tests import stores
from tests.experiments import blurred


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """Two stores of one world: web photos with their own splits, and another set to test on."""
    folder = tmp_path_factory.mktemp("planted")
    items, features = blurred.draw(192)
    for number, item in enumerate(items):
        item["split"] = ("train", "dev", "test")[number % 3]
    stores.write(folder / "web", items, features)
    stores.write(folder / "other", *blurred.draw(64, seed=1))
    return folder


@pytest.fixture
def experiment(planted, tmp_path):
    """Runs a script's `main` in this process, and returns the rows of its CSV."""

    def run(name, *arguments, workdir="run"):
        script, folder = importlib.import_module(f"experiments.{name}"), tmp_path / workdir
        common = [f"--source={planted / 'web'}", f"--tests={planted / 'other'}", "--seeds=1"]
        with flagsaver.flagsaver():
            flags.FLAGS([name, *common, f"--workdir={folder}", *arguments])
            script.main()
        assert (folder / "figure.png").stat().st_size > 1000
        assert "|---|" in (folder / "table.md").read_text()
        with (folder / "results.csv").open(newline="") as file:
            return [row | {"value": float(row["value"])} for row in csv.DictReader(file)]

    return run
