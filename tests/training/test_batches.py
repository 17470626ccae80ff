"""Training batches, the rows that are kept between epochs, and the curves."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from samples import noise, save

from clean_anomaly.data.video import Video
from clean_anomaly.features.files import Features, open_array
from clean_anomaly.features.segments import SegmentedVideo
from clean_anomaly.training import scaled_rows
from clean_anomaly.training.bags import bags_of
from clean_anomaly.training.batches import TrainingBatches
from clean_anomaly.training.curves import Curves
from clean_anomaly.training.scaled_rows import ScaledRows

CPU = torch.device("cpu")


@pytest.fixture
def rows_of(tmp_path, cache):
    made = []

    def make(arrays, scale=torch.neg, dtype=torch.float32, room=0.25):
        files = [save(tmp_path / f"{number}.npy", array) for number, array in enumerate(arrays)]
        features = [Features((part := open_array([f], cache),), part.rows) for f in files]
        made.append(ScaledRows(features, lambda rows, _: scale(rows), CPU, dtype, cache, room))
        return made[-1]

    yield make
    for rows in made:
        rows.close()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("room", "scalings"), [(0.25, 1), (0, 3)])
def test_rows_are_the_same_whether_they_are_kept_or_not(
    rows_of, monkeypatch, cache, dtype, room, scalings
):
    monkeypatch.setattr(scaled_rows, "_BLOCK_VALUES", 12)
    arrays, scaled = [noise(70, 4), noise(5, 3, 4, seed=1), noise(1, 4, seed=2)], []
    rows = rows_of(arrays, lambda part: scaled.append(len(part)) or -part, dtype, room)
    expected = torch.from_numpy(-np.vstack([arrays[1][:, 2], arrays[0], arrays[2]])).to(dtype)
    for _ in range(3):
        assert rows.gather([(1, 2), (0, 0), (2, 0)]).equal(expected)
    assert sum(scaled) == 76 * scalings
    assert rows.gather([(1, 0)]).equal(torch.from_numpy(-arrays[1][:, 0]).to(dtype))
    assert not list(cache.iterdir())  # So a kill leaves nothing behind.


def test_an_epoch_takes_each_video_once_with_its_own_rows_and_label(rows_of):
    arrays = [np.full((n + 1, 2), n, np.float32) for n in range(9)]
    data = TrainingBatches(rows_of(arrays), [n % 3 == 0 for n in range(9)], batch_size=3, seed=0)
    batches = [data.batch(number) for number in range(6)]
    for batch in batches:
        assert (-batch.rows[:, 0]).tolist() == [batch.numbers[v] for v in batch.video]
        assert batch.anomalous.tolist() == [n % 3 == 0 for n in batch.numbers]
    order = [n for batch in batches for n in batch.numbers]
    assert sorted(order[:9]) == sorted(order[9:]) == list(range(9))
    assert order[:9] != order[9:]
    assert data.batch(1).numbers == batches[1].numbers


def test_balanced_batches_are_half_anomalous_on_every_rank(rows_of):
    labels = [n < 5 for n in range(20)]
    data = TrainingBatches(
        rows_of([noise(n + 1, 2) for n in range(20)]), labels, 8, 0, balanced=True
    )
    seen = set()
    for number in range(30):
        shares = [data.batch(number, rank, 2) for rank in range(2)]
        assert all(set(share.anomalous.tolist()) == {False, True} for share in shares)
        numbers = {n for share in shares for n in share.numbers}
        assert (len(numbers), sum(labels[n] for n in numbers)) == (8, 4)
        seen |= numbers
    assert len(seen) == 20


def test_only_longer_videos_are_averaged_down(rows_of):
    arrays = [np.float32([[1], [3], [5], [9]]), np.float32([[7]])]
    batch = TrainingBatches(rows_of(arrays), [True, False], 2, seed=0, segments=2).batch(0)
    assert (batch.rows.flatten().tolist(), batch.lengths) == ([-2, -7, -7], [2, 1])


@pytest.mark.parametrize("length", [33, 47, 64, 1001])
def test_averaging_down_is_adaptive_pooling_without_the_call_that_mps_refuses(rows_of, length):
    rows = noise(length, 3)
    with torch.profiler.profile() as seen:
        batch = TrainingBatches(rows_of([rows]), [True], 1, seed=0, segments=32).batch(0)
    assert not [event for event in seen.events() if "adaptive" in event.name]
    expected = torch.nn.functional.adaptive_avg_pool1d(torch.from_numpy(-rows.T), 32).T
    torch.testing.assert_close(batch.rows, expected)


def test_each_crop_has_its_turn(rows_of):
    data = TrainingBatches(rows_of([np.float32([[[1], [2], [3]]])]), [True], batch_size=1, seed=0)
    assert {data.batch(number).rows.item() for number in range(20)} == {-1, -2, -3}


def test_ranks_share_a_batch_by_its_segments(rows_of):
    data = TrainingBatches(
        rows_of([noise(n, 2) for n in (90, 30, 30, 20, 9)]), [True] * 5, 5, seed=0
    )
    shares = [data.batch(0, rank, 2) for rank in range(2)]
    assert [(len(share.rows), share.weight) for share in shares] == [(90, 0.4), (89, 1.6)]
    assert shares[0].seed != shares[1].seed


def test_the_curves_on_a_worked_case(rows_of):
    data = TrainingBatches(rows_of([noise(4, 2), noise(2, 2)]), [True, False], batch_size=2, seed=0)
    curves = Curves()
    trainer = SimpleNamespace(world_size=1, accumulate_grad_batches=1, loggers=[])
    trainer.train_dataloader, trainer.log_every_n_steps = data, 2
    curves.on_train_start(trainer, None)
    for step, labels in enumerate(([1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0])):
        trainer.global_step = step + 1
        losses = dict.fromkeys(("loss", "regression_loss", "distance_loss"), torch.tensor(step / 1))
        seen = {"distance": torch.tensor([5.0 + step, 1]), "labels": torch.tensor([*labels, 0, 0])}
        curves.on_train_batch_end(trainer, None, losses | seen, data.batch(step), step)
    names = "regression_loss anomalous_distance normal_distance positive_share flipped_labels"
    assert [(step, [row[f"train/{n}"] for n in names.split()]) for step, row in curves.rows] == [
        (2, [0.5, 5.5, 1, 5 / 8, 3]),
        (4, [2.5, 7.5, 1, 2 / 8, (2 + 0) / 2]),
    ]


def test_long_normal_videos_become_pieces_that_cover_them_once():
    def video(rows, anomalous):
        features = Features.of(np.arange(rows, dtype=np.float32).reshape(1, -1, 1))
        return SegmentedVideo(Video("v", Path("v"), anomalous), features, np.arange(rows + 1))

    videos = [video(400, True), video(200, False), video(20, False)]
    assert [len(bags_of(videos, divide=False)), len(bags_of(videos[2:], divide=True))] == [3, 3]
    anomalous, *pieces, short = (bag.runs[0].read() for bag in bags_of(videos, divide=True))
    assert (len(anomalous), len(short), max(map(len, pieces))) == (400, 20, 67)
    assert np.vstack(pieces).ravel().tolist() == [*range(200)]


def test_a_video_with_a_gap_is_two_to_the_network_and_one_to_the_loss(rows_of):
    rows = rows_of([noise(3, 2), noise(2, 2), noise(4, 2)])
    batch = TrainingBatches(rows, [True, False], batch_size=2, seed=0, runs=[2, 1]).batch(0)
    assert (batch.lengths, batch.run_lengths) == ([5, 4], [3, 2, 4])
    assert (batch.video.tolist(), batch.run.tolist()) == (
        [0] * 5 + [1] * 4,
        [0, 0, 0, 1, 1, 2, 2, 2, 2],
    )
