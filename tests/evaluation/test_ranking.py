"""AP, AP@100, smoothing and events, against lists worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from clean_anomaly.evaluation.metrics import average_precision
from clean_anomaly.evaluation.ranking import measure_runs, top_average_precision
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.smoothing import smooth


def test_ap100_is_the_mean_precision_at_the_hits_of_the_top_100():
    labels = np.isin(np.arange(1, 151), [1, 4, 100, 101, 130])
    order = np.random.default_rng(0).permutation(150)
    scores, labels = np.linspace(1, 0, 150)[order], labels[order]
    assert top_average_precision(scores, labels) == pytest.approx((1 + 2 / 4 + 3 / 100) / 3)
    whole = (1 + 2 / 4 + 3 / 100 + 4 / 101 + 5 / 130) / 5
    assert average_precision(scores, labels) == pytest.approx(whole)


def test_ap100_is_0_without_a_hit_and_undefined_with_one_class():
    scores = np.linspace(1, 0, 150)
    assert top_average_precision(scores, np.arange(150) >= 100) == 0
    assert top_average_precision(scores, np.zeros(150, bool)) is None


def test_equal_scores_earn_nothing_from_the_order_of_the_list():
    labels = np.array([True, False, False])
    assert {top_average_precision(np.ones(3), own) for own in (labels, labels[::-1])} == {1 / 3}


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), max_size=30))
def test_ap_is_scikit_learns(pairs):
    scores, labels = map(np.array, zip(*pairs, (0, True), (1, False), strict=True))
    expected = average_precision_score(labels, scores)
    assert average_precision(50.0 * scores, labels) == pytest.approx(expected, abs=1e-6)


def test_map100_is_the_mean_over_the_movies_with_violence():
    scores = [np.array([[0.9, 0.8]]), np.array([[0.2, 0.1]]), np.array([[0.5, 0.4]])]
    labels = [np.array([False, True]), np.array([True, False]), np.array([False, False])]
    assert measure_runs(scores, labels, 1) == pytest.approx(
        {"run1_ap": (1 / 2 + 2 / 5) / 2, "run1_ap100": (1 / 2 + 2 / 5) / 2, "run1_map100": 0.75}
    )


@pytest.mark.parametrize(
    ("scores", "window", "expected"),
    [
        ([0, 0.9, 0, 0.3], 3, [0.45, 0.3, 0.4, 0.15]),
        ([0.2, 0.4], 5, [0.3, 0.3]),
        ([0.7], 3, [0.7]),
        ([0.1, 0.8], 1, [0.1, 0.8]),
    ],
)
def test_smoothing_averages_the_neighbours_that_exist(scores, window, expected):
    np.testing.assert_allclose(smooth(np.array(scores), window), expected)


def test_events_join_neighbours_above_the_threshold():
    scores, seconds = np.array([0.6, 0.9, 0.5, 0.1, 0.7]), np.array([0, 1, 3, 4, 8, 9.5])
    assert [notice.event[:3] for notice in EventRule(0.5).find(scores, seconds)] == [
        (0, 3, 0.9),
        (8, 9.5, 0.7),
    ]
    assert EventRule(0.95).find(scores, seconds) == []
