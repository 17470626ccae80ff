"""Each backbone against an independent computation."""

import hashlib
import json
import os
import re
import shutil
from collections import OrderedDict

import cv2
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from samples import clip_of, noise, numbered_frame, write
from sklearn.datasets import load_sample_image
from torch.nn import functional

from clean_anomaly.backbones import c3d
from clean_anomaly.backbones.c3d import C3DBackbone
from clean_anomaly.backbones.dinov2 import Dinov2Backbone
from clean_anomaly.backbones.motion import motion_histograms
from clean_anomaly.backbones.old_weights import read_old_weights
from clean_anomaly.backbones.xclip import XClipBackbone
from clean_anomaly.config.data import ExtractionSettings
from clean_anomaly.errors import InputError
from clean_anomaly.features.encoder import Encoder
from clean_anomaly.system.downloads import RemoteFile

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="No GPU")),
]


@pytest.fixture(scope="module")
def clip():
    """A 16:9 pan across a photograph."""
    photo = load_sample_image("china.jpg")
    return [np.ascontiguousarray(photo[90:360, 9 * n : 9 * n + 480]) for n in range(16)]


def features(backbone, clip, precision="float32", device="cpu"):
    settings = ExtractionSettings(precision=precision, batch_size=4)
    encoder = Encoder(backbone.network(), torch.device(device), settings)
    return encoder(backbone.preparation()(clip)[None])[0]


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@torch.no_grad()
def reference_c3d(state, frames):
    x = torch.tensor(np.array(frames), dtype=torch.float32).permute(3, 0, 1, 2)[None].contiguous()
    for name in ("1", "2", "3a", "3b", "4a", "4b", "5a", "5b"):
        x = functional.conv3d(
            x, state[f"conv{name}.weight"], state[f"conv{name}.bias"], 1, 1
        ).relu()
        if name == "5b":
            x = functional.pad(x, (1, 1, 1, 1))
        if not name.endswith("a"):
            x = functional.max_pool3d(x, (1, 2, 2) if name == "1" else (2, 2, 2))
    return (state["fc6.weight"] @ x.reshape(8192) + state["fc6.bias"]).relu().numpy()


def test_c3d_pickle_gets_bgr_frames_of_128_by_171(c3d_file, clip, cache):
    frames = [cv2.resize(f, (171, 128))[8:120, 29:141, ::-1] - [90.25, 97.66, 101.41] for f in clip]
    expected = reference_c3d(torch.load(c3d_file, weights_only=False), frames)
    backbone = C3DBackbone(cache, c3d_file, crops=1)
    np.testing.assert_allclose(features(backbone, clip)[0], expected, atol=expected.max() * 1e-4)


def test_mmaction_weights_get_rgb_frames_with_a_short_side_of_128(c3d_file, clip, cache, tmp_path):
    state = torch.load(c3d_file, weights_only=False)
    renamed = {
        re.sub(r"^(conv\d)([ab]?)", lambda m: f"{m[1]}{m[2] or 'a'}.conv", name): value
        for name, value in state.items()
    }
    torch.save(renamed, tmp_path / "c3d.pth")
    frames = [cv2.resize(f, (228, 128))[8:120, 58:170] - [104, 117, 128] for f in clip]
    expected = reference_c3d(state, frames)
    backbone = C3DBackbone(cache, tmp_path / "c3d.pth", crops=1)
    np.testing.assert_allclose(features(backbone, clip)[0], expected, atol=expected.max() * 1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_c3d_keeps_its_features_in_16_bits(c3d_file, clip, cache, device):
    backbone = C3DBackbone(cache, c3d_file)
    assert cosine(features(backbone, clip, "auto", device)[0], features(backbone, clip)[0]) > 0.999


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"conv1.weight": torch.zeros(64, 3, 3, 3, 3)}, "lacks C3D's conv1.bias"),
        ({"features.0.weight": torch.zeros(1)}, "so its input is unknown"),
        (torch.zeros(3), "not a file of PyTorch weights"),
    ],
)
def test_c3d_never_runs_on_weights_that_its_file_lacks(tmp_path, cache, state, message):
    torch.save(state, tmp_path / "w.pth")
    with pytest.raises(InputError, match=message):
        C3DBackbone(cache, tmp_path / "w.pth").network()


def test_c3d_weights_are_downloaded_once_and_checked(tmp_path, cache, server, monkeypatch):
    remote = RemoteFile(f"{server}/c3d.pth", hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setattr(c3d, "SPORTS_1M", remote)
    with pytest.raises(InputError, match=r"could not be fetched.*backbone\.c3d\.weights"):
        C3DBackbone(cache)
    write(tmp_path / "served/c3d.pth", "weigh")
    with pytest.raises(InputError, match="does not match its checksum"):
        C3DBackbone(cache)
    served = write(tmp_path / "served/c3d.pth", "weights")
    C3DBackbone(cache)
    served.unlink()
    assert C3DBackbone(cache).file.read_text() == "weights"


@torch.no_grad()
def reference(source, clip):
    """Run a model's own processor and forward pass."""
    model = transformers.AutoModel.from_pretrained(source)
    processor = transformers.AutoImageProcessor.from_pretrained(source, backend="pil")
    if model.config.model_type == "xclip":
        frames = clip[:: 16 // model.config.vision_config.num_frames]
        return model.get_video_features(**processor(frames, return_tensors="pt")).pooler_output[0]
    return model(**processor(clip[::4], return_tensors="pt")).pooler_output.mean(dim=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", [XClipBackbone, Dinov2Backbone])
@pytest.mark.slow
def test_the_published_models_match_their_own_code(kind, clip, cache, device):
    backbone = kind(cache, crops=1)
    expected = reference(backbone.folder, clip).numpy()
    assert cosine(features(backbone, clip, "auto", device)[0], expected) > 0.999


@pytest.mark.parametrize("portrait", [False, True])
def test_a_local_model_brings_its_own_preprocessing(
    xclip_folder, dinov2_folder, clip, cache, portrait
):
    clip = [frame.swapaxes(0, 1) for frame in clip] if portrait else clip
    for kind, folder in ((XClipBackbone, xclip_folder), (Dinov2Backbone, dinov2_folder)):
        found = features(kind(cache, folder, crops=1), clip)[0]
        np.testing.assert_allclose(found, reference(folder, clip), atol=1e-4)


def test_the_default_sees_the_edges_of_the_frame(xclip_folder, clip, cache):
    marked = [frame * (np.arange(480) > 40)[:, None] for frame in clip]
    for options, sees in (({}, True), ({"crops": 1}, False)):
        backbone = XClipBackbone(cache, xclip_folder, **options)
        assert (features(backbone, clip) != features(backbone, marked)).any() == sees


def test_ten_crops_are_the_centre_the_corners_and_their_mirrors(dinov2_folder, cache):
    image = (noise(32, 48, 3) * 255).astype(np.uint8)  # Its short side needs no resizing.
    five = [image[y : y + 28, x : x + 28] for y, x in ((2, 10), (0, 0), (0, 20), (4, 0), (4, 20))]
    for crops, expected in ((5, five), (10, five + [crop[:, ::-1] for crop in five])):
        found = Dinov2Backbone(cache, dinov2_folder, crops).preparation()([image] * 16)
        np.testing.assert_array_equal(found[:, 0], expected)


def test_crops_differ_where_the_model_takes_the_whole_short_side(xclip_folder, clip, cache):
    assert len(np.unique(features(XClipBackbone(cache, xclip_folder, 10), clip), axis=0)) == 10


def test_a_recipe_follows_the_preprocessing_and_not_the_place(xclip_folder, tmp_path, cache):
    copy = shutil.copytree(xclip_folder, tmp_path / "copy")
    original = XClipBackbone(cache, xclip_folder).spec
    assert XClipBackbone(cache, copy).spec.key == original.key
    assert XClipBackbone(cache, copy, crops=1).spec.key != original.key
    file = copy / "preprocessor_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"resample": 0}))
    assert XClipBackbone(cache, copy).spec.key != original.key


def test_a_wrong_or_incomplete_model_is_refused(xclip_folder, dinov2_folder, tmp_path, cache):
    with pytest.raises(InputError, match="is a dinov2 model"):
        XClipBackbone(cache, dinov2_folder).network()
    with pytest.raises(InputError, match="is not a folder, and could not be fetched"):
        XClipBackbone(cache, tmp_path / "no/such/folder")
    file = shutil.copytree(xclip_folder, tmp_path / "copy") / "model.safetensors"
    state = {k: v.clone() for k, v in load_file(file).items() if k != "visual_projection.weight"}
    save_file(state, file)
    with pytest.raises(InputError, match="lacks the weight visual_projection"):
        XClipBackbone(cache, file.parent).network()
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot be loaded"):
        XClipBackbone(cache, file.parent).network()


@pytest.mark.parametrize(
    ("dx", "dy", "direction", "speed"), [(3, 0, 0, 3), (0, 3, 2, 3), (-3, 0, 4, 3)]
)
def test_motion_features_peak_at_the_true_speed_and_direction(dx, dy, direction, speed):
    texture = cv2.GaussianBlur((noise(96, 128, 3) * 255).astype(np.uint8), None, 1.5)
    clip = [np.roll(texture, (dy * n, dx * n), (0, 1)) for n in range(16)]
    by_direction = motion_histograms(clip_of(clip))[0, :48].reshape(8, 6)
    assert by_direction[direction, speed] > 0.8


def test_a_motionless_clip_has_no_motion():
    assert not motion_histograms(clip_of([numbered_frame(5)] * 16)).any()


def test_weights_in_torch_s_old_format_are_read_without_running_code(tmp_path):
    whole, file = torch.arange(24.0).view(2, 3, 4), tmp_path / "old.pth"
    state = OrderedDict(
        a=whole.permute(2, 0, 1), b=whole[1, 1:], c=torch.nn.Parameter(whole.half())
    )
    content = {"meta": {"epoch": 3}, "state_dict": state | {"steps": torch.tensor(7)}}
    torch.save(content, file, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_old_weights(file), content, rtol=0, atol=0)

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    cut = write(tmp_path / "cut.pth")
    cut.write_bytes(file.read_bytes()[:-4])
    torch.save({"conv1.weight": Payload()}, file, _use_new_zipfile_serialization=False)
    for weights in (cut, file):
        with pytest.raises(InputError, match="is damaged, or is not a file of PyTorch weights"):
            C3DBackbone(tmp_path, weights).network()
    assert not (tmp_path / "ran").exists()
