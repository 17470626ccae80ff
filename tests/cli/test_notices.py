"""What a run says beside its metrics."""

from dataclasses import replace

from samples import feature_dataset

from clean_anomaly.cli.results import Results


def test_notices_and_counts_are_printed_and_in_the_report(cli, tmp_path, monkeypatch):
    plain, notice = Results.of, "The background tells the classes apart."
    monkeypatch.setattr(
        Results, "of", lambda *given: replace(plain(*given), notices=[notice], out_of_fold=True)
    )
    run = cli(*feature_dataset(tmp_path))
    for text in (run.output, run.text("report.html")):
        assert notice in text
        assert "8 videos, each tested out of fold" in text
        assert "4 anomalous and 4 normal videos" in text
        assert f"{run.metrics['true_events_found']} of 4" in text
