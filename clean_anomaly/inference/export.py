"""A detector as an ONNX graph, from raw features to smoothed scores."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.errors import InputError
from clean_anomaly.features.files import Features
from clean_anomaly.inference.scoring import ScoreScale, compressed, network_output
from clean_anomaly.system.atomic import atomic_write

try:
    import onnxruntime
    import onnxscript  # noqa: F401  torch's exporter needs it.
except ImportError as error:
    raise InputError(
        f"ONNX export needs {error.name}. Install clean-anomaly with its extra: "
        "pip install '.[export]' in its checkout."
    ) from error

TOLERANCE = 1e-4
_CHECKED_LENGTHS = (1, 2, 7, 300)


class _Whole(nn.Module):
    def __init__(self, network: Scorer, scale: ScoreScale) -> None:
        super().__init__()
        self.network, self.scale = network, scale

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        (logits, hidden), window, grid = (
            self.network(features),
            self.scale.smoothing,
            self.network.grid,
        )
        # ONNX Runtime's own sigmoid is exact only away from 0 and 1.
        sides = 1 / (1 + torch.stack([-logits, logits]).clamp(-80, 80).exp())
        high, low = avg_pool1d(sides[None], window, 1, window // 2, count_include_pad=False)[0]
        scores = compressed(high.log() - low.log()) if self.scale.compress else high
        return (scores, torch.unflatten(compressed(hidden), 1, grid)) if grid else (scores,)


def export_onnx(path: Path, network: Scorer, scale: ScoreScale, notes: Mapping[str, str]) -> float:
    """Write the graph only if ONNX Runtime agrees with torch. Give their largest difference."""
    network.cpu()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It misses torchvision.
    refusal = f"{type(network).__name__} cannot be exported with a free time axis"
    hint = "Its code must take a video's length from .shape, and not from len()."
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Whole(network, scale).eval(),
                (torch.from_numpy(_likely_rows(network, 37)),),
                input_names=["features"],
                output_names=["scores", "heatmaps"][: 2 if network.grid else 1],
                dynamic_shapes=[{0: torch.export.Dim("segments")}],
                opset_version=18,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"{refusal} ({cause}). {hint}") from error
    assert program
    model = program.model_proto
    if not model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise InputError(f"{refusal}. {hint}")
    for node in model.graph.node:  # They hold stack traces, with this machine's paths.
        del node.metadata_props[:]
    for key, value in notes.items():
        model.metadata_props.add(key=key, value=value)

    content, largest = model.SerializeToString(), 0.0
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    for length in _CHECKED_LENGTHS:
        rows = _likely_rows(network, length)
        expected = scale.apply(network_output(network, Features.of(rows[None])).logits).scores
        difference = np.abs(session.run(None, {"features": rows})[0] - expected).max()
        if not difference <= TOLERANCE:
            raise InputError(f"{refusal}: for {length} segments, scores differ by {difference:g}.")
        largest = max(largest, float(difference))
    with atomic_write(path) as partial:
        partial.write_bytes(content)
    return largest


def _likely_rows(network: Scorer, length: int) -> np.ndarray:
    """Draw features of the size that the scaling was fitted to, so that scores do not saturate."""
    scaler, generator = network.scaler, torch.Generator().manual_seed(length)
    scaled = 0.3 * torch.randn(length, len(scaler.scale), generator=generator)
    rows = (scaled - scaler.offset) / scaler.scale
    return (rows * rows.abs() if scaler.kind in ("sqrt", "sphere") else rows).numpy()
