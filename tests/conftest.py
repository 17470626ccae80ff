import csv
import json
import logging
import os
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from types import SimpleNamespace

import pytest
import torch
from browsers import browser, visit  # noqa: F401
from commands import SHORT, finish, start
from hypothesis import settings
from models import c3d_weights, tiny_dinov2, tiny_xclip

from clean_anomaly.__main__ import main
from clean_anomaly.data.datasets.synthetic import render_synthetic
from clean_anomaly.system import downloads as fetch

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

if "PYTEST_XDIST_WORKER" in os.environ:  # The workers already fill the cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """The quick tier leaves out the tests that run whole commands, or need a browser or a hub."""
    for item in items:
        runs_commands = {"cli", "footage", "trained", "watch"} & set(item.fixturenames)
        waits = item.path.name in ("test_sources.py", "test_alerts.py")  # For real seconds.
        if runs_commands or waits or item.path.parent.name in ("cli", "end_to_end", "reporting"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep every test off the user's cache and data, and off all hosts but the model hub."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.delenv("CLEAN_ANOMALY_DATA", raising=False)
    monkeypatch.delenv("CLEAN_ANOMALY_C3D", raising=False)
    for name in [name for name in os.environ if name.startswith(("WANDB_", "SLURM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))  # With the next, no login to W&B.
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path / "wandb-config"))
    monkeypatch.chdir(tmp_path)
    urlopen = fetch.urlopen

    def loopback_only(url, **options):
        if not url.startswith("http://127.0.0.1:"):
            raise OSError("tests have no network")
        return urlopen(url, **options)

    monkeypatch.setattr(fetch, "urlopen", loopback_only)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def server(tmp_path):
    """Serve the folder `served` on loopback, and give its address."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def c3d_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("c3d") / "c3d.pickle"
    torch.save(c3d_weights(), file, _use_new_zipfile_serialization=False)
    yield file
    file.unlink()


@pytest.fixture(scope="session")
def xclip_folder(tmp_path_factory):
    return tiny_xclip(tmp_path_factory.mktemp("xclip"))


@pytest.fixture(scope="session")
def dinov2_folder(tmp_path_factory):
    return tiny_dinov2(tmp_path_factory.mktemp("dinov2"))


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Rendered videos, a `model` that has learnt them, and a test `video` with its `interval`."""
    folder = tmp_path_factory.mktemp("footage")
    dataset = render_synthetic(folder, train_videos=8, test_videos=4, frames=192, seed=0)
    lines = [
        f"{v.path},{v.anomalous},{v.split},{' '.join(f'{a}-{b}' for a, b in v.intervals)},Running"
        for v in dataset.videos
    ]
    (folder / "videos.csv").write_text("\n".join(["path,label,split,intervals,class", *lines]))
    training = ["dataset=manifest", f"dataset.path={folder}/videos.csv", "backbone=motion"]
    training += [
        f"cache_dir={folder}/cache",
        "trainer.max_steps=200",
        "training.learning_rate=1e-3",
    ]
    finish(start(*SHORT, *training, f"hydra.run.dir={folder}/run"))
    video = dataset.videos[-1]
    return SimpleNamespace(
        root=dataset.source,
        training=training,
        model=folder / "run/model.ckpt",
        video=video.path,
        interval=video.intervals[0],
    )


class Run:
    def __init__(self, folder, output):
        self.folder = folder
        self.output = output

    @property
    def metrics(self):
        return json.loads(self.text("metrics.json"))

    @property
    def curves(self):
        rows = csv.DictReader(self.text("training/metrics.csv").splitlines())
        return [{key: float(value) for key, value in row.items() if value} for row in rows]

    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, with a short budget unless it is `bare`."""
    folders = (tmp_path / f"run{number}" for number in range(100))
    root = logging.getLogger()

    def run(*arguments, bare=False):
        folder = next(folders)
        defaults = [] if bare else [f"hydra.run.dir={folder}", *SHORT]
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
            "job.json",
            "run.log",
        }
        return stop.value.code

    return run
