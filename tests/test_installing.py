"""The wheel, built from a clean copy of the repository."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ("app", "imaging", "migrations", "models", "worker")


def test_the_wheel_has_all_that_runs_and_works_outside_the_checkout(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for layer in LAYERS:
        shutil.copytree(
            ROOT / layer,
            source / layer,
            ignore=shutil.ignore_patterns("__pycache__", "node_modules"),
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = (
        path.relative_to(source)
        for layer in LAYERS
        for path in (source / layer).rglob("*.*")
        if path.is_file()
    )
    expected = {f"sonomap/{path}" for path in files if "web.src" not in path.parts}

    build = "import setuptools.build_meta as backend; backend.build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("sonomap/")} == expected
        wheel.extractall(installed)

    script = (
        "import sonomap.app.cli as cli, sonomap.imaging.registry as registry;"
        "assert 'installed' in cli.__file__ and registry.bundled_model('tendon');"
        "cli.main(['migrate'])"
    )
    environment = {"PYTHONPATH": str(installed), "SONOMAP_DATA_DIR": str(tmp_path / "data")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "data" / "sonomap.db").exists()
