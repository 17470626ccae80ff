"""A score depends on a stated window, and a long video is scored in chunks to the same result."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import noise

from clean_anomaly.detection.best import ContextNetwork
from clean_anomaly.detection.network import FCNetwork
from clean_anomaly.detection.ragged import window_mean
from clean_anomaly.detection.rtfm import RTFMNetwork
from clean_anomaly.features.files import Features
from clean_anomaly.inference.scoring import CHUNK_ROWS, ScoreScale, network_output
from clean_anomaly.streaming.rolling import RollingScorer


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(0, 20), st.integers(0, 5))
def test_a_window_s_mean_is_that_of_a_plain_loop(lengths, before, after):
    values = torch.from_numpy(noise(sum(lengths), 2))
    expected = [
        own[max(0, n - before) : n + after + 1].mean(dim=0)
        for own in values.split(lengths)
        for n in range(len(own))
    ]
    video = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    torch.testing.assert_close(window_mean(values, video, before, after), torch.stack(expected))


def test_a_segment_changes_only_the_scores_within_the_window():
    torch.manual_seed(0)
    network, rows = ContextNetwork(8, context=10), noise(1, 60, 8)
    changed = rows.copy()
    changed[0, 30] += 5
    first, second = (network_output(network, Features.of(own)).logits for own in (rows, changed))
    assert np.flatnonzero(first != second).tolist() == [*range(27, 41)]
    first, second = (
        network_output(network, Features.of(own), [(0, 29), (29, 33), (33, 60)]).logits
        for own in (rows, changed)
    )
    assert np.flatnonzero(first != second).tolist() == [*range(29, 33)]


@pytest.mark.parametrize(
    ("kind", "options"),
    [(FCNetwork, {}), (ContextNetwork, {}), (ContextNetwork, {"context": 10}), (RTFMNetwork, {})],
)
def test_chunks_give_the_scores_of_the_whole_video(kind, options):
    torch.manual_seed(0)
    network, rows = kind(8, **options).eval(), noise(2 * CHUNK_ROWS + 3, 8)
    rows *= np.linspace(1, 9, len(rows), dtype=np.float32)[:, None]
    if kind is RTFMNetwork:
        torch.nn.init.ones_(network.attention.norm.weight)
    seen = []
    network.scaler.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    found = network_output(network, Features.of(rows[None])).logits
    assert max(seen) < CHUNK_ROWS + 20
    np.testing.assert_allclose(found[0], network(torch.from_numpy(rows))[0].detach(), atol=1e-5)


def test_a_stream_gets_the_scores_of_the_whole_video():
    torch.manual_seed(0)
    network, scale, crops = ContextNetwork(8, context=10), ScoreScale(3, True), 9 * noise(2, 90, 8)
    scorer = RollingScorer(network, scale, context=16)
    live = [found for rows in crops.swapaxes(0, 1) for found in scorer.add(rows)] + scorer.finish()
    live = [score for score, _ in live]
    assert live == pytest.approx(
        scale.apply(network_output(network, Features.of(crops)).logits).scores
    )


def test_compressed_scores_keep_their_order_and_stay_apart():
    raw = np.array([[-30, -3, 0, 6, 9, 14, 25.0]])
    scores = ScoreScale(compress=True).apply(raw).scores
    assert scores[2] == 0.5
    assert (np.diff(scores.round(2)) > 0).all()
