from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from clean_anomaly.data.video import Video
from clean_anomaly.detection.scorer import Scorer
from clean_anomaly.evaluation.metrics import measure
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.features.files import Features
from clean_anomaly.features.segments import segment_count, unpooled_edges
from clean_anomaly.inference.scoring import ScoreScale, network_output
from clean_anomaly.media.timeline import Timeline


def scored(frames, *intervals, draw=np.zeros):
    video = Video("v", Path("v"), bool(intervals), "test", frames, intervals)
    edges = unpooled_edges(segment_count(frames), frames)
    return ScoredVideo(
        video, np.asarray(draw(len(edges) - 1)), Timeline(edges, edges / 25), EventRule(0.5)
    )


@pytest.mark.parametrize(
    "draw",
    [lambda x: x, lambda x: x.round(1), lambda x: 1 - x * 1e-9],
    ids=["spread", "tied", "nearly-one"],
)
def test_metrics_equal_those_of_scikit_learn(draw):
    rng = np.random.default_rng(0)
    kinds = [(1,), (33,), (500,), (100, (10, 45)), (777, (0, 9), (300, 779))]
    videos = [scored(*kind, draw=lambda n: draw(rng.random(n))) for kind in kinds]
    scores = [item.scores for item in videos]
    score, truth, kind = np.array(
        [
            (row[f // 16], any(a <= f < b for a, b in item.video.intervals), item.video.anomalous)
            for item, row in zip(videos, scores, strict=True)
            for f in range(item.video.frames)
        ]
    ).T
    expected = {
        "frame_auc": roc_auc_score(truth, score),
        "frame_ap": average_precision_score(truth, score),
        "anomalous_auc": roc_auc_score(truth[kind == 1], score[kind == 1]),
        "false_alarm_rate": (score[kind == 0] > 0.5).mean(),
        "video_auc": roc_auc_score([0, 0, 0, 1, 1], [row.max() for row in scores]),
        "test_videos": 5,
        "test_frames": 1411,
    }
    found = measure(videos, by_frame=True)
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_one_class_leaves_rankings_undefined():
    metrics = measure([scored(32, draw=lambda _: [0.9, 0.1])], by_frame=True)
    assert [*metrics.values()][:7] == [None, None, None, 0.5, None, 1, 32]


def test_without_frame_labels_only_videos_are_ranked():
    videos = [scored(16), scored(16, (0, 1), draw=np.ones)]
    metrics = measure(videos, by_frame=False)
    assert [*metrics.values()][:7] == [None, None, None, None, 1, 2, 32]


class FirstValue(Scorer):
    def from_scaled(self, rows, video, lengths):
        return rows[:, 0], rows


def score_features(network, crops, smoothing):
    return ScoreScale(smoothing).apply(network_output(network, Features.of(crops)).logits)


@pytest.mark.parametrize(("crops", "smoothing"), [(1, 1), (3, 1), (2, 3)])
def test_scores_that_round_to_one_are_still_ranked(crops, smoothing):
    logits = np.float32([50, 60, 70, 900, 950, 1000])[None, :, None].repeat(crops, axis=0)
    found = score_features(FirstValue(1, "none"), logits, smoothing)
    video = replace(scored(96, (48, 96)), scores=found.scores, logits=found.logits)
    assert (set(found.scores), measure([video], by_frame=True)["frame_auc"]) == ({1}, 1)
    mild = score_features(
        FirstValue(1, "none"), np.random.default_rng(0).normal(size=(crops, 9, 1)), smoothing
    )
    np.testing.assert_allclose(1 / (1 + np.exp(-mild.logits)), mild.scores)
