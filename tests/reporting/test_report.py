"""`report.html`, in a real browser."""

import csv
import shutil
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from samples import frame_number, numbered_folder, numbered_video

from clean_anomaly.data.video import Video
from clean_anomaly.events.rule import EventRule
from clean_anomaly.events.scored import ScoredVideo
from clean_anomaly.media.clock import read_timestamps
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.media.timeline import Timeline
from clean_anomaly.reporting.page.report import ReportContent, write_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium or google-chrome on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Open a folder's report. It must log no error, and ask nothing of a network."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield lambda folder: (page.goto((folder / "report.html").as_uri()), page)[1]
    page.close()
    assert faults == []


def scored(path, scores, origin_s=0):
    edges = 16 * np.arange(len(scores) + 1)
    video = Video(path.stem, path, False)
    return ScoredVideo(
        video, np.array(scores), Timeline(edges, edges / 25, origin_s), EventRule(0.5)
    )


def report(folder, *videos):
    write_report(folder, ReportContent("title", "note", videos), DecoderPool(1, 120))
    return folder


def played(page):
    """Wait until the video has done its seek, and give its time."""
    page.wait_for_function(
        "(v) => v.readyState > 1 && !v.seeking", arg=page.query_selector("video")
    )
    return page.locator("video").evaluate("(video) => video.currentTime")


def test_a_click_on_the_timeline_or_an_event_seeks_the_video(visit, tmp_path):
    video = numbered_video(tmp_path / "cam #1" / "50% é?.mp4", 160)
    page = visit(report(tmp_path / "run", scored(video, [0, 0, 0, 0, 0, 0.9, 0.8, 0, 0, 0])))
    box = page.locator("canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 4, box["y"] + 20)
    assert played(page) == pytest.approx(1.6, abs=0.02)
    page.get_by_text("0:03.2 to 0:04.5").click()
    assert played(page) == pytest.approx(3.2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "frames"])
def test_a_thumbnail_shows_the_peak(visit, tmp_path, name):
    path = (numbered_video if "." in name else numbered_folder)(tmp_path / name, 160)
    peaked = scored(path, [0] * 6 + [0.6, 0.9, 0.6, 0], read_timestamps(path).origin)
    page = visit(report(tmp_path, peaked))
    jpeg = b64decode(page.locator("img").get_attribute("src").partition(",")[2])
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert frame_number(cv2.resize(image, (64, 48))) == pytest.approx(7 * 16 + 8, abs=2)
    if name in ("a.avi", "frames"):
        expect(page.locator("video")).to_be_hidden()  # And the page says why.


def test_the_heat_map_lies_over_its_part_of_the_picture(visit, tmp_path):
    heatmaps = np.zeros((10, 2, 4), np.float32)
    heatmaps[5, 0, 3] = heatmaps[6, 1, 0] = 0.9
    item = scored(numbered_video(tmp_path / "a.mp4", 160), heatmaps.max(axis=(1, 2)))
    page = visit(report(tmp_path, replace(item, heatmaps=heatmaps)))
    page.get_by_text("0:03.2 to 0:04.5").click()
    assert played(page) == pytest.approx(3.2)
    read = (
        "(c) => [...c.getContext('2d').getImageData(0, 0, 4, 2).data].filter((_, n) => n % 4 > 2)"
    )
    for layer, picture in zip(page.locator(".heat").all(), ["video", "img"], strict=True):
        assert np.flatnonzero(layer.evaluate(read)).tolist() == [3]
        over, under = layer.bounding_box(), page.locator(picture).bounding_box()
        assert over["width"] / over["height"] == pytest.approx(64 / 48, abs=0.02)
        assert (over["y"], over["height"]) == pytest.approx((under["y"], under["height"]), abs=1)
        assert over["x"] + over["width"] / 2 == pytest.approx(
            under["x"] + under["width"] / 2, abs=1
        )


def test_a_runs_report_has_its_curves_classes_and_cleaned_labels(visit, footage):
    page = visit(footage.model.parent)
    tops = [float(text) for text in page.locator(".row b").all_inner_texts()]
    assert len(tops) == 4
    assert tops == sorted(tops, reverse=True)
    expect(page.get_by_text("Ground truth")).to_be_visible()
    page.get_by_role("button", name="Results").click()
    expect(page.locator("h3")).to_have_text(["ROC, by frame", "PR, by frame"])
    expect(page.get_by_role("row", name="Running 2")).to_be_visible()
    page.get_by_role("button", name="Cleaned labels").click()
    expect(page.locator(".row")).to_have_count(4)
    page.locator(".card button").first.click()
    assert played(page) >= 0


def test_names_stay_text_in_the_page_and_in_the_saved_marks(visit, tmp_path):
    names = ["<img src=x onerror=alert(1)>", '=HYPERLINK("x"),1', "<!--<script>", "$data"]
    videos = [scored(tmp_path / f"{name}.npy", [0.9, 0]) for name in names]
    videos.append(scored(Path("x.npy"), [0.1]))
    object.__setattr__(videos[-1].video, "name", "</script><script>alert(1)</script>")
    page = visit(report(tmp_path, *videos))
    shown = [text.partition(" ")[2] for text in page.locator(".name").all_inner_texts()]
    assert shown == [item.video.name for item in videos]
    page.locator(".row").nth(1).click()
    page.get_by_label("False alarm").check()
    with page.expect_download() as download:
        page.locator("#save").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["video"], row["path"]) == (f"'{names[1]}", str(videos[1].video.path))


def test_marks_outlast_a_reload_and_train_the_event_away(visit, cli, footage, tmp_path):
    predict = ["task=predict", f"input={shutil.copy(footage.video, tmp_path / 'a, b.mp4')}"]
    page = visit(cli(*predict, f"checkpoint={footage.model}").folder)
    page.get_by_label("False alarm").check()
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save 1 mark").click()
    download.value.save_as(marks := tmp_path / download.value.suggested_filename)
    again = cli(*footage.training, f"false_alarms={marks}")
    assert again.metrics["test_videos"] == 3  # The marked video is a copy of the fourth.
    assert "a, b: no events" in cli(*predict, f"checkpoint={again.folder}/model.ckpt").output


def test_2000_videos_and_a_ten_hour_one_make_a_small_page(visit, tmp_path):
    rng = np.random.default_rng(0)
    many = [scored(tmp_path / f"v{n}.npy", 0.52 * rng.random(100)) for n in range(2000)]
    page = visit(report(tmp_path, *many, scored(tmp_path / "long.npy", rng.random(56250) ** 9)))
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert page.locator("*").count() < 1500
    expect(page.locator("h2")).to_have_text("long")
    page.get_by_text("Zoom in").click()
    page.locator("canvas").hover()
    assert page.locator("output").inner_text().startswith(("4:59:", "5:00:"))
    page.get_by_label("Filter videos").fill("V1999")
    expect(page.locator(".row")).to_have_count(1)
