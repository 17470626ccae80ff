"""`task=export`: write a model as ONNX."""

import logging
from dataclasses import asdict

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.model import load_detector
from clean_anomaly.inference.export import export_onnx

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    backend = load_detector(job).anomaly_backend("task=export")
    network, info, path = backend.network, backend.info, job.run_dir / "model.onnx"
    features = " and ".join(map(str, info.backbones or info.feature_folders))
    features += f", at {info.sample_fps:g} samples a second" if info.sample_fps else ""
    notes = {name: str(value) for name, value in asdict(info.alarms.rule).items()}
    difference = export_onnx(path, network, info.scale, notes | {"features": features})
    log.info(
        f"It takes (segments, {network.settings['width']}) features of {features}, and gives a "
        f"score a segment.\nONNX Runtime's scores differ by at most {difference:.1e}.\n"
        f"{info.alarms}\n\nFile: {path}"
    )
