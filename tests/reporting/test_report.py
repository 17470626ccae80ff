"""The report's lists, results and marks, in a real browser."""

import shutil
from base64 import b64decode
from pathlib import Path

import cv2
import numpy as np
import pytest
from pages import frame_shown, hold_playback, report, saved_marks, tab
from playwright.sync_api import expect
from samples import feature_dataset, frame_number, numbered_folder, numbered_video, scored

from clean_anomaly.media.clock import read_timestamps


def three_events(folder):
    videos = [
        scored(folder / "cam10.npy", [0.7, 0, 0, 0]),
        scored(folder / "cam9.npy", [0.6, 0, 0.9, 0]),
    ]
    return report(folder, *videos)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "frames"])
def test_a_thumbnail_shows_the_peak(visit, tmp_path, name):
    path = (numbered_video if "." in name else numbered_folder)(tmp_path / name, 160)
    peaked = scored(path, [0] * 6 + [0.6, 0.9, 0.6, 0], read_timestamps(path).origin)
    page = visit(report(tmp_path, peaked, save=False))
    jpeg = b64decode(page.locator(".row img").get_attribute("src").partition(",")[2])
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert frame_number(cv2.resize(image, (64, 48))) == pytest.approx(7 * 16 + 8, abs=2)
    if name in ("a.avi", "frames"):
        expect(page.locator(".notice")).to_contain_text("no clip of this moment")


def test_it_opens_on_the_events_of_all_videos_by_score_or_by_time(visit, tmp_path):
    page = visit(three_events(tmp_path))
    expect(page.locator(".row b")).to_have_text(["0.90", "0.70", "0.60"])
    page.get_by_label("Order").select_option("By time")
    expect(page.locator(".row b")).to_have_text(["0.60", "0.90", "0.70"])


def test_the_place_and_the_filter_outlast_other_tabs_and_a_reload(visit, tmp_path):
    item = scored(numbered_video(tmp_path / "gate.mp4", 160), [0.9, 0, 0, 0, 0.8, 0, 0, 0, 0, 0])
    hold_playback(page := visit(report(tmp_path, item, scored(tmp_path / "yard.npy", [1]))))
    page.get_by_label("Filter events").fill("GATE")
    page.locator(".row").nth(1).click()
    page.keyboard.press("ArrowRight")
    for leave in (
        lambda: tab(page, "Videos"),
        lambda: (tab(page, "Marks"), page.wait_for_url("**marks*"), page.reload()),
    ):
        leave()
        tab(page, "Events")
        expect(page.locator(".row")).to_have_count(2)
        expect(page.locator(".row[aria-current=true] b")).to_have_text("0.80")
        assert frame_shown(page) == 64 + 25


def test_a_runs_report_has_its_curves_classes_and_cleaned_labels(visit, footage):
    tab(page := visit(footage.model.parent), "Videos")
    tops = [float(text) for text in page.locator(".row b").all_inner_texts()]
    assert len(tops) == 4
    assert tops == sorted(tops, reverse=True)
    expect(page.get_by_text("Ground truth")).to_be_visible()
    tab(page, "Results")
    expect(page.locator("h3")).to_have_text(["ROC, by frame", "PR, by frame"])
    expect(page.get_by_role("row", name="Running 2")).to_be_visible()
    tab(page, "Cleaned labels")
    expect(page.locator(".row")).to_have_count(4)
    page.locator(".card").first.click()
    page.wait_for_function("() => document.querySelector('video').played.length")


def test_the_results_say_what_the_terminal_says(visit, cli, tmp_path):
    data = feature_dataset(tmp_path)
    for number in range(8, 16, 2):
        (tmp_path / f"features/v{number:02d}.npy").unlink()
    run = cli(*data, "dataset.missing=skip")
    tab(page := visit(run.folder), "Results")
    for text in (
        "4 of 8 test videos",
        "lacks 4 of 16 videos",
        "need normal test videos",
        "Pseudo labels  precision",
    ):
        assert text in run.output
        assert text in page.locator("main").inner_text()


def test_a_long_name_is_shown_whole(visit, tmp_path):
    page = visit(report(tmp_path, scored(tmp_path / f"{'recorder_' * 12}0017.npy", [0.9])))
    assert page.locator(".name").evaluate("(name) => name.scrollWidth <= name.clientWidth")
    expect(page.locator(".name")).to_be_in_viewport(ratio=1)


def test_names_stay_text_in_the_page_and_in_the_saved_marks(visit, tmp_path):
    names = ["<img src=x onerror=alert(1)>", '=HYPERLINK("x"),1', "<!--<script>", "$data"]
    videos = [scored(tmp_path / f"{name}.npy", [0.9, 0]) for name in names]
    videos.append(scored(Path("x.npy"), [0.6]))
    object.__setattr__(videos[-1].video, "name", "</script><script>alert(1)</script>")
    page = visit(report(tmp_path, *videos))
    assert page.locator(".name").all_inner_texts() == [item.video.name for item in videos]
    page.locator(".row").nth(1).click()
    page.get_by_role("button", name="False alarm", exact=True).click()
    (row,) = saved_marks(page)
    assert (row["video"], row["path"]) == (f"'{names[1]}", str(videos[1].video.path))


def test_keys_mark_events_and_a_missed_stretch_and_two_tabs_share_the_marks(visit, tmp_path):
    first, second = visit(three_events(tmp_path)), visit(tmp_path)
    for key in ["f", "r", "ArrowDown", "ArrowRight", "m", "ArrowRight", "m"]:
        first.keyboard.press(key)
    for key in "jjf":
        second.keyboard.press(key)
    expect(first.locator(".row .badge")).to_have_text(["Right", "", "False alarm"])
    marks = [(m["video"], m["start_frame"], m["end_frame"], m["mark"]) for m in saved_marks(first)]
    assert marks == [
        ("cam10", "25", "50", "missed"),
        ("cam9", "0", "16", "false_alarm"),
        ("cam9", "32", "48", "right"),
    ]
    second.reload()
    tab(second, "Marks")
    second.get_by_role("button", name="cam10 Missed").click()
    expect(second.locator(".title")).to_contain_text("0:01.0 to 0:02.0")
    second.keyboard.press("u")
    expect(second.locator(".row")).to_have_count(2)
    expect(first.locator("#save")).to_have_text("Save 2 marks")


def test_the_unmarked_events_can_be_worked_through(visit, tmp_path):
    page = visit(three_events(tmp_path))
    page.get_by_label("Filter events").fill("unmarked")
    for key in ["Enter", *"fjrjf"]:
        page.keyboard.press(key)
    expect(page.locator(".row")).to_have_count(0)
    assert [mark["mark"] for mark in saved_marks(page)] == ["right", "false_alarm", "false_alarm"]


def test_saved_marks_train_the_event_away(visit, cli, footage, tmp_path):
    predict = ["task=predict", f"input={shutil.copy(footage.video, tmp_path / 'a, b.mp4')}"]
    page = visit(cli(*predict, f"checkpoint={footage.model}").folder)
    page.keyboard.press("f")
    saved_marks(page, marks := tmp_path / "marks.csv")
    again = cli(*footage.training, f"marks={marks}")
    assert again.metrics["test_videos"] == 3  # The marked video is a copy of the fourth.
    assert "a, b: no events" in cli(*predict, f"checkpoint={again.folder}/model.ckpt").output


def test_2000_videos_and_a_ten_hour_one_make_a_small_page(visit, tmp_path):
    rng = np.random.default_rng(0)
    many = [scored(tmp_path / f"v{n}.npy", 0.52 * rng.random(100)) for n in range(2000)]
    page = visit(report(tmp_path, *many, scored(tmp_path / "long.npy", rng.random(56250) ** 9)))
    assert (tmp_path / "report.html").stat().st_size < 6e6
    assert page.locator("*").count() < 1500
    tab(page, "Videos")
    expect(page.locator("h2")).to_have_text("long")
    page.get_by_text("Zoom in").click()
    page.locator("canvas").hover()
    assert page.locator("output").inner_text().startswith(("1:14:", "1:15:"))
    page.get_by_label("Filter videos").fill("V1999")
    expect(page.locator(".row")).to_have_count(1)
