"""The examples in docstrings, and the Python in the docs."""

import doctest
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from samples import CHECKOUT, RELEASED

import clean_anomaly
from clean_anomaly.config.methods import METHODS

MODULES = [
    ".".join(file.relative_to(CHECKOUT).with_suffix("").parts)
    for file in sorted((CHECKOUT / "clean_anomaly").rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def files(tmp_path):
    """Lay out the files that the examples name."""
    shutil.copytree(RELEASED / "videos", tmp_path / "videos")
    shutil.copy(RELEASED / "videos.csv", tmp_path)
    shutil.copy(RELEASED / "videos/5.mp4", tmp_path / "gate.mp4")
    shutil.copy(RELEASED / "models/paper/model.ckpt", tmp_path)
    for number in range(6):
        (folder := Path("footage", ["normal", "anomalous"][number % 2])).mkdir(0o777, True, True)
        shutil.copy(f"videos/{number}.mp4", folder)


@pytest.mark.parametrize("module", MODULES)
def test_a_docstring_s_example_gives_what_it_shows(module):
    failed, tried = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert (failed, tried > 0) == (0, True)


def test_every_public_name_has_an_example():
    for name in {*clean_anomaly.__all__} - {"InputError"}:
        public = getattr(clean_anomaly, name)
        assert ">>> " in public.__doc__ + getattr(public, "of", public).__doc__, name


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_page_s_python_runs(cli, page, monkeypatch):
    monkeypatch.setitem(METHODS["best"], "trainer", {"max_steps": 30})
    shutil.copy(cli("task=export", "checkpoint=model.ckpt").folder / "model.onnx", ".")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL):
        exec(block, names)
    assert isinstance(names["detector"], clean_anomaly.Detector)
    if page != "README.md":  # Its last example runs the exported model.
        assert names["scores"] == pytest.approx(names["video"].scores, abs=1e-4)
