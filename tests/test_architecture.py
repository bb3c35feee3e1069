"""The rules of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "cemap"
LAYERS = [
    *("logic", "rendering", "networks", "inputs", "labels", "labelling", "mapping", "rules", "environments"),
    *("surrogates.models", "bundle", "explain", "surrogates", "fitting", "api"),
    *("ray_runtime", "study", "domains", "serving", "cli"),
]
CONFINED = {
    "ray": ("ray_runtime/", "serving/"),
    "mlflow": ("study/tracking/", "pyfunc.py"),
    "bpy": ("rendering/blender/",),
}


def imports():
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.relative_to(PACKAGE).as_posix(), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path.relative_to(PACKAGE).as_posix(), node.module


def modules_after(code):
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stdout.split()}


def height(module):
    """A module outside the layers, such as `cemap.errors`, lies below them all."""
    return next((number for number, layer in enumerate(LAYERS) if f"{module}.".startswith(f"cemap.{layer}.")), -1)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(LAYERS)


def test_imports_point_down():
    pairs = {(f"cemap.{file.replace('/', '.')}", module) for file, module in imports() if "/" in file}
    assert {(file, module) for file, module in pairs if height(module) > height(file)} == set()


def test_no_domain_imports_another():
    pairs = {(file, module) for file, module in imports() if module.startswith("cemap.domains.")}
    within = {(file, module) for file, module in pairs if file.startswith("domains/")}
    assert {(file, module) for file, module in within if file.split("/")[1] != module.split(".")[2]} == set()


@pytest.mark.parametrize("library", CONFINED)
def test_heavy_libraries_stay_in_their_places(library):
    users = {file for file, module in imports() if module.partition(".")[0] == library}
    assert users
    assert {file for file in users if not file.startswith(CONFINED[library])} == set()


def test_networks_and_mapping_need_only_torch_and_numpy():
    needed = {module.partition(".")[0] for file, module in imports() if file.startswith(("networks/", "mapping/"))}
    assert needed - sys.stdlib_module_names == {"cemap", "numpy", "torch"}


def test_logic_never_imports_torch():
    assert "torch" not in modules_after("import cemap.logic")


def test_help_imports_nothing_heavy():
    code = "import contextlib, cemap.cli\nwith contextlib.suppress(SystemExit): cemap.cli.main(['--help'])"
    assert not {"torch", "ray", "numpy", "mlflow", "pyarrow"} & modules_after(code)


def test_explaining_imports_only_what_it_needs():
    assert not {"ray", "mlflow", "bpy", "sklearn", "scipy"} & modules_after("from cemap import load")
