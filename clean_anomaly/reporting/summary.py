"""The table with which a run ends."""

from clean_anomaly.evaluation.metrics import Metrics

PAPER_FRAME_AUC = {  # Table 3 of Zaheer et al., by dataset and loss.
    ("shanghaitech", "full"): 0.8416,
    ("shanghaitech", "no_distance"): 0.8337,
    ("shanghaitech", "no_pseudo_labels"): 0.8165,
    ("ucf_crime", "full"): 0.7827,
    ("ucf_crime", "no_distance"): 0.7713,
    ("ucf_crime", "no_pseudo_labels"): 0.7659,
}


def summary(title: str, metrics: Metrics, listed_videos: int, paper_auc: float | None) -> str:
    """Lay out the metrics, and say how many of the `listed_videos` in the test split they cover."""
    if not metrics.test_videos:
        return f"{title}: there are no test videos, so nothing was measured."
    covered = f"{metrics.test_videos:,}"
    if metrics.test_videos < listed_videos:
        covered += f" of {listed_videos:,}"
    paper = f"   paper: {paper_auc:.4f} (C3D, unpooled, all test videos)" if paper_auc else ""
    rows = [
        ("Frame AUC", metrics.frame_auc, paper),
        ("Frame AP", metrics.frame_ap, ""),
        ("AUC within anomalous videos", metrics.anomalous_auc, ""),
        ("False alarm rate", metrics.false_alarm_rate, ""),
        ("Video AUC", metrics.video_auc, ""),
    ]
    lines = [f"{title}: {covered} test videos, {metrics.test_frames:,} frames"]
    for label, value, note in rows:
        lines.append(f"  {label:<29}{'   n/a' if value is None else f'{value:.4f}'}{note}")
    if any(value is None for _, value, _ in rows):
        lines.append("  n/a: needs frame labels, or test videos of both classes.")
    return "\n".join(lines)
