"""Runs every notebook as Colab would: on its packages, from the real install cell.

    python scripts/check_colab.py --python python3.13 [NOTEBOOK ...]

It builds an environment from colab-packages.txt and a wheel from this checkout. Each notebook gets
a kernel that has already imported NumPy, and no weblearn_jax. The check fails if a cell does, or if
the install replaces JAX, its plugin or NumPy. It needs the network, and takes some minutes.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MUST_STAY = {"jax", "jaxlib", "jax-cuda12-pjrt", "jax-cuda12-plugin", "libtpu", "numpy"}


class Runtime:
    """A virtual environment that stands for Colab."""

    def __init__(self, folder: Path, python: str, packages: Path) -> None:
        self._folder, self._bin = folder, folder / "environment" / "bin"
        subprocess.run([python, "-m", "venv", self._bin.parent], check=True)
        self.pip("install", "-r", str(packages), "ipykernel", "nbclient")

    def pip(self, *arguments: str) -> str:
        return self._run("python", "-m", "pip", *arguments)

    def versions(self) -> dict[str, str]:
        listed = json.loads(self.pip("list", "--format=json"))
        return {each["name"].lower().replace("_", "-"): each["version"] for each in listed}

    def build_wheel(self) -> Path:
        """From a copy, so that no build folder is left in the checkout."""
        source = self._folder / "source"
        shutil.copytree(ROOT / "weblearn_jax", source / "weblearn_jax")
        for name in ("pyproject.toml", "requirements.txt", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, source)
        self.pip("wheel", "--no-deps", "--wheel-dir", str(self._folder), str(source))
        return next(self._folder.glob("*.whl"))

    def execute(self, notebook: Path, wheel: Path) -> str:
        """Runs all the cells, and returns what they printed."""
        self.pip("uninstall", "--yes", "weblearn_jax")
        contents = json.loads(notebook.read_text())
        for cell in contents["cells"]:
            source = "".join(cell["source"])
            cell["source"] = source.replace('PACKAGE = ""', f"PACKAGE = {str(wheel)!r}")
        first = {"cell_type": "code", "id": "start", "source": "import numpy", "metadata": {}}
        contents["cells"].insert(0, first | {"outputs": [], "execution_count": None})
        copy = self._folder / notebook.name
        copy.write_text(json.dumps(contents))
        self._run("jupyter-execute", "--inplace", str(copy))
        cells = json.loads(copy.read_text())["cells"]
        outputs = [output for cell in cells for output in cell.get("outputs", ())]
        return "".join("".join(each["text"]) for each in outputs if each.get("name") == "stdout")

    def _run(self, program: str, *arguments: str) -> str:
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment["PATH"] = f"{self._bin}{os.pathsep}{environment['PATH']}"
        command = [str(self._bin / program), *arguments]
        result = subprocess.run(
            command, cwd=self._folder, env=environment, capture_output=True, text=True
        )
        if result.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr[-6000:]}")
        return result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all of colabs/")
    parser.add_argument("--python", default="python3.13", help="Colab's release of Python")
    parser.add_argument("--packages", type=Path, default=ROOT / "scripts" / "colab-packages.txt")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        runtime = Runtime(Path(folder), args.python, args.packages.resolve())
        before, wheel = runtime.versions(), runtime.build_wheel()
        for notebook in args.notebooks or sorted((ROOT / "colabs").glob("*.ipynb")):
            print(f"== {notebook.name}", flush=True)
            print(runtime.execute(notebook, wheel), end="", flush=True)
        after = runtime.versions()

    replaced = {name for name in before if after.get(name) != before[name]}
    for name in sorted(replaced):
        print(f"Replaced: {name} {before[name]} by {after.get(name)}")
    if replaced & MUST_STAY:
        sys.exit("The install replaced JAX, its plugin or NumPy.")
    print("Kept:", ", ".join(f"{name} {after[name]}" for name in sorted(MUST_STAY & set(after))))


if __name__ == "__main__":
    main()
