"""The wheel is complete. `python -m benchmarks.install` goes on to install and use it."""

import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_wheel_contains_every_package_file_and_the_entry_point(tmp_path):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(path) as wheel:
        metadata = [name for name in wheel.namelist() if ".dist-info/" in name]
        packaged = set(wheel.namelist()).difference(metadata)
        scripts = wheel.read(next(name for name in metadata if name.endswith("entry_points.txt")))
    expected = {
        file.relative_to(ROOT).as_posix()
        for file in (ROOT / "explorer").rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    lessons = {f"explorer/course/notebooks/{file.name}" for file in ROOT.glob("notebooks/*.ipynb")}
    assert {name for name in packaged if ".ipynb_checkpoints" not in name} == expected | lessons
    assert {Path(name).suffix for name in packaged} >= {".py", ".js", ".css", ".typed"}
    assert b"explorer = explorer.cli:main" in scripts
