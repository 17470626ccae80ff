"""The clusterers, the loss, scaling and inference."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import noise, save
from sklearn.cluster import KMeans
from torch import tensor
from torch.utils._python_dispatch import TorchDispatchMode

from clean_anomaly.detection import equations as eq
from clean_anomaly.detection.clusterers import BatchedClusterer, FaissClusterer
from clean_anomaly.detection.loss import ClusterLoss, cleaned_labels, find_clusters, warmup_labels
from clean_anomaly.detection.network import FCNetwork
from clean_anomaly.detection.scaling import Scaler
from clean_anomaly.features.files import Features, open_array
from clean_anomaly.inference.scoring import ScoreScale, network_output

both_clusterers = pytest.mark.parametrize(
    "clusterer", [BatchedClusterer(), FaissClusterer()], ids=["batched", "faiss"]
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def numbering(*lengths):
    return torch.repeat_interleave(tensor(lengths))


@both_clusterers
def test_planted_clusters_are_found_in_videos_of_any_length(clusterer, capfd):
    lengths = (2, 7, 40, 900)
    video = numbering(*lengths)
    planted = torch.cat([torch.arange(n) < max(1, n // 4) for n in lengths])
    hidden = torch.randn(len(video), 16) + 6 * planted[:, None] + 50 * video[:, None]
    cluster = clusterer(hidden, video, len(lengths))
    for number in range(len(lengths)):
        assert (cluster == planted)[video == number].float().mean() in (0, 1)
    assert capfd.readouterr().err == ""  # faiss prints its warnings from C++.


@both_clusterers
def test_a_brief_change_is_found_among_identical_segments(clusterer):
    planted = torch.arange(200) < 2
    cluster = clusterer(torch.ones(200, 8) + planted[:, None], numbering(200), 1)
    assert (cluster == planted).float().mean() in (0, 1)


@both_clusterers
@pytest.mark.parametrize("lengths", [[32] * 20, [20, 44] * 10], ids=["equal", "ragged"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_inertia_is_near_that_of_scikit_learn(clusterer, lengths, dtype):
    drifting = torch.cat([torch.randn(length, 64).cumsum(dim=0) for length in lengths])
    hidden = FCNetwork(64)(drifting)[1].detach()
    cluster = clusterer(hidden.to(dtype), numbering(*lengths), 20)
    found = best = 0
    for points, side in zip(hidden.split(lengths), cluster.split(lengths), strict=True):
        found += sum((part - part.mean(0)).square().sum() for part in (points[side], points[~side]))
        best += KMeans(2, n_init=10, random_state=0).fit(points.numpy()).inertia_
    assert found / best == pytest.approx(1, abs=0.02)


@both_clusterers
@pytest.mark.parametrize("anomalous", [False, True])
def test_distance_loss_reaches_the_first_layer(clusterer, anomalous):
    network, features, video = FCNetwork(8), torch.rand(30, 8) / 4, numbering(30)
    cluster, before = find_clusters(network(features)[1], video, 1, clusterer)
    eq.distance_loss(before, tensor([anomalous])).backward()
    assert network.fc1[0].weight.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in network.head.parameters())

    torch.optim.SGD(network.parameters(), 1e-3).step()
    after = eq.cluster_distance(network(features)[1], cluster, video, 1)
    assert after > before if anomalous else after < before


@both_clusterers
@pytest.mark.parametrize("warmup", [0.5, 1])
def test_one_segment_and_motionless_videos_keep_their_label(clusterer, warmup):
    network, video = FCNetwork(8), numbering(1, 9, 2, 5)
    features = torch.cat([torch.rand(1, 8), torch.rand(8).repeat(11, 1), torch.zeros(5, 8)])
    logits, hidden = network(features)
    terms = ClusterLoss()(logits, hidden, video, torch.ones(4).bool(), clusterer, warmup)
    terms["loss"].backward()
    assert terms["distance_loss"] == 0
    assert (terms["labels"] == 1).all()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (ClusterLoss(), (0.04 + 0.04 + 0.01) / 3 + 0.05 / 4),
        (ClusterLoss(distance_weight=0), (0.04 + 0.04 + 0.01) / 3),
        (ClusterLoss(pseudo_labels=False), (0.64 + 0.64 + 0.01) / 3 + 0.05 / 4),
        (ClusterLoss(pseudo_labels=False, distance_weight=0), (0.64 + 0.64 + 0.01) / 3),
    ],
)
def test_the_four_losses_on_a_worked_case(loss, expected):
    scores, hidden = tensor([0.2, 0.2, 0.9]), tensor([[0.9], [1.1], [5.0]])
    terms = loss(scores.logit(), hidden, numbering(3), tensor([True]), BatchedClusterer())
    assert terms["loss"] == pytest.approx(expected)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(0, 1000))
def test_pseudo_labels_do_not_depend_on_cluster_numbering(lengths, seed):
    torch.manual_seed(seed)
    video, anomalous = numbering(*lengths), torch.ones(len(lengths)).bool()
    scores, cluster = torch.rand(len(video)), torch.rand(len(video)) > 0.5
    labels = cleaned_labels(scores, cluster, video, anomalous)
    assert labels.equal(cleaned_labels(scores, ~cluster, video, anomalous))


def test_warmup_favours_the_higher_cluster_where_the_paper_favours_the_larger():
    scores, cluster = tensor([0.5, 0.5, 0.5, 0.6]), tensor([False, False, False, True])
    case = scores, cluster, numbering(4), tensor([True])
    assert cleaned_labels(*case).tolist() == [1, 1, 1, 0]
    assert warmup_labels(*case, done=0).tolist() == [1, 1, 1, 1]
    assert warmup_labels(*case, done=0.75).tolist() == [0.25, 0.25, 0.25, 1]


@both_clusterers
def test_no_tensor_of_a_step_is_padded_to_the_longest_video(clusterer):
    sizes = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    network, video = FCNetwork(8, fc1=128, fc2=4), numbering(2000, *[2] * 63)
    with Recorder():
        logits, hidden = network(torch.rand(len(video), 8))
        terms = ClusterLoss()(logits, hidden, video, torch.ones(64).bool(), clusterer)
        terms["loss"].backward()
    assert max(sizes) == len(video) * 128


@pytest.mark.parametrize("warmup", [0.5, 1])
def test_a_step_with_the_batched_clusterer_reads_no_value_from_its_device(warmup):
    network, video = FCNetwork(8).to("meta"), numbering(3, 9).to("meta")  # It holds no values.
    logits, hidden = network(torch.empty(12, 8, device="meta"))
    step = logits, hidden, video, tensor([True, False], device="meta")
    ClusterLoss()(*step, BatchedClusterer(), warmup)["loss"].backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())
    with pytest.raises(NotImplementedError, match=r"(?i)meta"):
        ClusterLoss()(*step, FaissClusterer(), warmup)


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_and_keeps_the_mean(share, dtype):
    dropped = FCNetwork(8, dropout=share).head[0](torch.ones(100_001, dtype=dtype)).float()
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_sqrt_scaling_keeps_signs_and_counts_each_video_once():
    scaler, features = Scaler(1, "sqrt"), tensor([[16.0], [-4]])
    scaler.fit([tensor([[-1.0]]).repeat(100, 1), tensor([[9.0]])])  # Roots: mean 1, spread 2.
    assert scaler(features)[:, 0].tolist() == pytest.approx([20 * 1.5, 20 * -1.5])
    assert features[:, 0].tolist() == [16, -4]


def test_sphere_scaling_keeps_each_row_s_direction_and_sets_its_length():
    features, sphere, sqrt = torch.randn(60, 8), Scaler(8, "sphere"), Scaler(8, "sqrt")
    for scaler in (sphere, sqrt):
        scaler.fit(features.split(20))
    expected = 20 * torch.nn.functional.normalize(sqrt(features * 50))
    torch.testing.assert_close(sphere(features * 50), expected)


def test_standard_scaling_gives_mean_zero_and_variance_one():
    scaler, features = Scaler(3, "standard"), torch.randn(60, 3) * tensor([1, 2, 3]) + 50
    scaler.fit(features.split(20))
    expected = (features - features.mean(0)) / features.std(0, correction=0)
    torch.testing.assert_close(scaler(features), expected, atol=1e-4, rtol=0)


def test_a_dimension_that_never_varied_is_not_blown_up():
    scaler = Scaler(4, "standard")
    scaler.fit([tensor([[2.0, 0, 0, 0], [-2, 0, 0, 0]])])
    assert scaler(torch.ones(1, 4))[0].tolist() == pytest.approx([0.5, 10, 10, 10])


@pytest.mark.parametrize("kind", ["sphere", "sqrt", "standard", "none"])
def test_scaling_survives_features_that_are_all_zero(kind):
    scaler = Scaler(3, kind)
    scaler.fit([torch.zeros(4, 3)])
    assert scaler(torch.ones(1, 3)).isfinite().all()


def test_scores_are_averaged_over_crops_without_dropout(tmp_path, cache):
    crops, network = noise(6, 10, 8) * 9, FCNetwork(8)
    features = Features((open_array([save(tmp_path / "a.npy", crops)], cache),), 6)
    scores = ScoreScale().apply(network_output(network, features).logits).scores
    expected = network.eval()(torch.from_numpy(crops))[0].sigmoid().mean(dim=1)
    np.testing.assert_allclose(scores, expected.detach(), atol=1e-6)


def test_faiss_clusters_a_long_video_in_a_process_that_has_loaded_decord():
    program = (
        "import torch, decord\n"
        "from clean_anomaly.detection.clusterers import FaissClusterer\n"
        "points = torch.rand(2000, 512) + (torch.arange(2000) < 1000)[:, None]\n"
        "print(int(FaissClusterer()(points, torch.zeros(2000).long(), 1).sum()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1000\n"
