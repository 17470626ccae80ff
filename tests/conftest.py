import json
import logging
import sys

import pytest
from hypothesis import settings

from clean_anomaly.__main__ import main
from clean_anomaly.data.datasets import download

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep every test off the user's cache and data, and off the network."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.delenv("CLEAN_ANOMALY_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    urlopen = download.urlopen

    def loopback_only(url, **options):
        if not url.startswith("http://127.0.0.1:"):
            raise OSError("tests have no network")
        return urlopen(url, **options)

    monkeypatch.setattr(download, "urlopen", loopback_only)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


class Run:
    def __init__(self, folder, output):
        self.folder = folder
        self.output = output

    @property
    def metrics(self):
        return json.loads(self.text("metrics.json"))

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, with a short budget unless one is given."""
    folders = (tmp_path / f"run{number}" for number in range(100))
    root = logging.getLogger()

    def run(*arguments):
        folder = next(folders)
        defaults = [f"hydra.run.dir={folder}", "trainer.max_steps=12", "trainer.accelerator=cpu"]
        monkeypatch.setattr(sys, "argv", ["clean-anomaly", *defaults, *map(str, arguments)])
        handlers = root.handlers[:]
        try:
            main()
        finally:
            for handler in set(root.handlers) - set(handlers):
                handler.close()
            root.handlers[:] = handlers
        return Run(folder, capsys.readouterr().out)

    return run


@pytest.fixture
def refusal(cli, tmp_path):
    """Run a command that must fail before it trains, and give its message."""

    def run(*arguments):
        before = set(tmp_path.glob("run*/*"))
        with pytest.raises(SystemExit) as stop:
            cli(*arguments)
        assert isinstance(stop.value.code, str)  # Printed, with exit status 1.
        assert {path.name for path in set(tmp_path.glob("run*/*")) - before} <= {
            ".hydra",
            "run.log",
        }
        return stop.value.code

    return run
