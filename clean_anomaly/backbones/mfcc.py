"""What each segment sounds like: a backbone with no weights, to join to a visual one."""

from pathlib import Path

import numpy as np

from clean_anomaly.backbones.base import Backbone, BackboneSpec, Prepare
from clean_anomaly.media.clips import SEGMENT_FRAMES, Clip
from clean_anomaly.media.clock import read_timestamps
from clean_anomaly.media.mfcc import COEFFICIENTS, mfcc
from clean_anomaly.media.sound import Soundtrack


class MfccBackbone(Backbone):
    """The mean and the standard deviation of each of 20 MFCCs. Silence and no track give zeros."""

    name = "mfcc"
    spec = BackboneSpec(name, 1)

    def preparation(self) -> "MfccBackbone":
        return self

    def of_video(self, path: Path) -> Prepare:
        clock = read_timestamps(path)
        sound = Soundtrack(path, clock)

        def prepare(clip: Clip) -> np.ndarray:
            first, last, start_s, end_s, _ = clip.span
            if not clip.is_timed:  # A short last segment hears as much as the others.
                end_s += (SEGMENT_FRAMES - last + first) * clock.step
            rows = mfcc(sound.between(start_s, end_s))
            if not len(rows):
                return np.zeros((1, 2 * COEFFICIENTS), np.float32)
            return np.concatenate([rows.mean(axis=0), rows.std(axis=0)])[None]

        return prepare
