"""Generated weights, in the layouts of the published ones."""

import json

import torch

C3D_SIZES = {
    "conv1": (64, 3, 3, 3, 3),
    "conv2": (128, 64, 3, 3, 3),
    "conv3a": (256, 128, 3, 3, 3),
    "conv3b": (256, 256, 3, 3, 3),
    "conv4a": (512, 256, 3, 3, 3),
    "conv4b": (512, 512, 3, 3, 3),
    "conv5a": (512, 512, 3, 3, 3),
    "conv5b": (512, 512, 3, 3, 3),
    "fc6": (4096, 8192),
    "fc7": (4, 4096),  # Never read, so it can be small.
}
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def c3d_weights():
    """Give a state dict with c3d.pickle's names."""
    torch.manual_seed(0)
    state = {}
    for name, size in C3D_SIZES.items():
        state[f"{name}.weight"] = torch.nn.init.kaiming_uniform_(torch.empty(size))
        state[f"{name}.bias"] = torch.randn(size[0]) * 10
    return state


def tiny_xclip(folder, seed=0):
    from transformers import XCLIPConfig, XCLIPModel

    torch.manual_seed(seed)
    vision = {"image_size": 32, "patch_size": 16, "mit_hidden_size": 16, "num_frames": 4}
    config = XCLIPConfig(
        text_config=SMALL, vision_config=SMALL | vision, projection_dim=16, prompt_layers=1
    )
    XCLIPModel(config).save_pretrained(folder)
    return _with_processor(folder, "VideoMAEImageProcessor", 32, 32)


def tiny_dinov2(folder):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(**SMALL, image_size=28)).save_pretrained(folder)
    return _with_processor(folder, "BitImageProcessor", 32, 28)


def _with_processor(folder, kind, short_side, crop):
    settings = {
        "image_processor_type": kind,
        "size": {"shortest_edge": short_side},
        "crop_size": {"height": crop, "width": crop},
        "image_mean": [0.2, 0.5, 0.7],
        "image_std": [0.3, 0.2, 0.1],
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder
