"""Intervals over videos, and the summary that shows them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest, chi2

from clean_anomaly.data.video import Video
from clean_anomaly.evaluation.bootstrap import bootstrap
from clean_anomaly.evaluation.intervals import DETAILS, auc_interval, rate_interval, share_interval
from clean_anomaly.evaluation.metrics import measure
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.inference.testing import measure_test
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.reporting.summary import METRIC_NAMES, summary, validation_summary


def scored(name, scores, *intervals):
    video = Video(str(name), Path("v"), bool(intervals), "test", intervals=intervals)
    edges = 16 * np.arange(len(scores) + 1)
    return ScoredVideo(
        video, np.asarray(scores, float), Timeline(edges, edges / 16), EventRule(0.5)
    )


def simulated(rng, each):
    """Videos that differ in length, in their level of scores and in how clear their anomaly is."""
    videos = []
    for number in range(2 * each):
        logits = rng.normal(rng.normal(-2, 1), 0.7, rng.integers(10, 40))
        start, end = (first := rng.integers(5)), first + rng.integers(1, 6)
        intervals = [(16 * start, 16 * end)] * (number % 2)
        logits[start:end] += rng.choice([0, 4], p=[0.25, 0.75]) * len(intervals)
        videos.append(scored(number, 1 / (1 + np.exp(-logits)), *intervals))
    return videos


PERFECT = [
    *(scored(name, [0.1, 0.9, 0.1], (16, 32)) for name in "ab"),
    *(scored(name, [0.1] * length) for name, length in (("c", 9), ("d", 10))),
]


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (1, 1), (3, 7), (140, 140), (2, 150)])
def test_shares_and_rates_have_their_exact_intervals(hits, count):
    assert share_interval(hits / count, count) == pytest.approx(
        tuple(binomtest(hits, count).proportion_ci())
    )
    poisson = np.nan_to_num(chi2.ppf([0.025, 0.975], [2 * hits, 2 * hits + 2])) / 2
    assert rate_interval(hits, count) == pytest.approx(poisson / count)


@pytest.mark.parametrize("auc", [0, 1e-12, 0.3, 0.5, 1 - 1e-7, 1])
def test_an_area_s_interval_mirrors_and_narrows_with_more_videos(auc):
    (low, high), (more_low, more_high) = auc_interval(auc, 1, 3), auc_interval(auc, 30, 90)
    assert 0 <= low <= more_low <= auc <= more_high <= high <= 1
    assert auc_interval(1 - auc, 3, 1) == pytest.approx((1 - high, 1 - low))


def test_a_tiny_perfect_test_has_wide_intervals():
    metrics = measure_test(PERFECT, by_frame=True)
    for name in ("frame_auc", "frame_ap", "anomalous_auc", "video_auc", "events_found"):
        assert (metrics[name], metrics[f"{name}_high"]) == (1, 1)
        assert metrics[f"{name}_low"] < 0.55
    assert metrics["false_alarm_time_high"] > 0.8
    assert metrics["false_alarms_per_hour_high"] == pytest.approx(-np.log(0.025) * 3600 / 19)
    assert metrics.keys() - DETAILS == {*METRIC_NAMES, "test_videos", "test_frames"}


@pytest.mark.parametrize("each", [2, 6, 25])
def test_the_intervals_cover_the_population_s_values(each):
    rng, trials = np.random.default_rng(each), 60
    true, covered = measure(simulated(rng, 3000), by_frame=True), Counter()
    for _ in range(trials):
        found = measure_test(simulated(rng, each), by_frame=True)
        covered.update(
            n for n in METRIC_NAMES if found[f"{n}_low"] <= true[n] <= found[f"{n}_high"]
        )
    assert covered.total() >= 0.95 * trials * len(METRIC_NAMES)
    # A few videos raise most alarms here, and a small test may hold none of them.
    assert covered.pop("false_alarms_per_hour") >= 0.8 * trials
    assert min(covered.values()) >= 0.9 * trials


def test_the_bootstrap_agrees_with_measuring_resampled_videos():
    rng = np.random.default_rng(0)
    videos = simulated(rng, 30)
    picks = 2 * rng.integers(30, size=(200, 60)) + np.arange(60) % 2
    slow = [measure([videos[number] for number in row], by_frame=True) for row in picks]
    for name, quick in bootstrap(videos).items():
        values = np.array([metrics[name] for metrics in slow])
        assert quick.mean() == pytest.approx(values.mean(), abs=values.std() / 4), name
        assert quick.std() == pytest.approx(values.std(), rel=0.2), name


def test_the_order_of_the_videos_changes_no_interval():
    videos = simulated(np.random.default_rng(0), 20)
    assert measure_test(videos[::-1], True) == pytest.approx(measure_test(videos, True))


def test_the_summary_gives_counts_and_leaves_out_what_cannot_apply():
    text = summary("t", measure_test(PERFECT, by_frame=False), 4, None)
    for part in ("2 anomalous and 2 normal videos", "2 of 2", "0 in 19 s of normal video"):
        assert part in text
    assert "1.0000  [0.385, 1.000]" in text
    assert ("Frame" in text, "n/a" in text) == (False, False)
    assert text.endswith("The other metrics need frame labels.")


@pytest.mark.parametrize(("videos", "lacks"), [(PERFECT[:1], "normal"), (PERFECT[3:], "anomalous")])
def test_one_class_alone_says_what_it_lacks(videos, lacks):
    text = summary("t", measure_test(videos, by_frame=True), 1, None)
    assert text.startswith("t: 1 test video, ")
    assert text.endswith(f"need {lacks} test videos.")


def test_the_summary_says_when_videos_were_tested_out_of_fold():
    text = summary("t", measure_test(PERFECT, by_frame=True), 0, None, out_of_fold=True)
    assert text.startswith("t: 4 videos, each tested out of fold, 400 frames\n")


def test_the_validation_summary_has_counts_and_intervals():
    text = validation_summary({"val/video_auc": 1.0}, [item.video for item in PERFECT])
    assert "2 anomalous and 2 normal videos" in text
    assert text.endswith("1.0000  [0.385, 1.000]")
