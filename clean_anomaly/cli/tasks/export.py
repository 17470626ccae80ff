"""`task=export`: write a model as ONNX."""

import logging

from clean_anomaly.cli.job import Job
from clean_anomaly.cli.model import load_detector

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    detector, path = load_detector(job), job.run_dir / "model.onnx"
    difference, info = detector.export(path), detector.info
    width = detector.network.settings["width"]
    log.info(
        f"It takes (segments, {width}) features of {info.feature_text}, and gives a "
        f"score a segment.\nONNX Runtime's scores differ by at most {difference:.1e}.\n"
        f"{info.alarms}\n\nFile: {path}"
    )
