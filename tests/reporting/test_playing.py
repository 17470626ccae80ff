"""The report's player, in a real browser, checked by the frame that it shows."""

import json
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import start, wait_for
from pages import frame_shown, hold_playback, report, saved_marks, tab
from playwright.sync_api import expect
from samples import RELEASED, numbered_folder, numbered_frame, numbered_video, scored
from scenes import tone, write_film
from streams import Camera

SCORES = [0] * 3 + [0.6, 0.7] + [0] * 5 + [0.9, 0.8, 0, 0]
EITHER_WAY = pytest.mark.parametrize("served", [False, True], ids=["file", "served"])


def sent_away(folder):
    return Path(shutil.move(folder, folder.parent / "sent é #1"))


@EITHER_WAY
@pytest.mark.parametrize("name", ["a.avi", "frames", "a.mp4"])
def test_one_click_plays_an_event_in_a_folder_that_was_sent_away(visit, tmp_path, name, served):
    path = tmp_path / "videos" / name
    make = {"a.avi": lambda *_: write_film(path, map(numbered_frame, range(224)), picture="mpeg4")}
    make.get(name, numbered_video if "." in name else numbered_folder)(path, 224)
    folder = sent_away(report(tmp_path / "run", scored(path, SCORES)))
    shutil.rmtree(path.parent)
    hold_playback(page := visit(folder, served))
    assert frame_shown(page) == 160  # It opens on the highest.
    page.get_by_role("button", name="0:01.9 to 0:03.2").click()
    page.wait_for_function("() => plays === 1")
    assert frame_shown(page) == 48


@EITHER_WAY
def test_a_watch_that_was_killed_has_its_report(visit, tmp_path, served):
    def picture(number):
        """Turn black after 8 s, for long enough to be a fault."""
        return numbered_frame(number % 256) * (not 208 <= number < 400)

    model = f"checkpoint={RELEASED}/models/paper/model.ckpt"
    with Camera(picture) as camera:
        given = [f"input={camera.address('rtsp')}", "alarms.threshold=0", "hydra.run.dir=out"]
        with start("task=watch", model, *given, "clips.before_s=1") as watch:
            alerts = (json.loads(line) for line in watch.stdout if line.startswith("{"))
            told = [next(alerts) for _ in range(5)]
            wait_for(lambda: Path("out/report.html").read_text().count('class="part"') == 2)
            watch.send_signal(signal.SIGKILL)
    assert [alert["cause"] for alert in told] == [None, None, "blank", "blank", None]
    with Path("out/report.html").open("a") as file:
        file.write('<script type="application/json" class="event">{"id":"cut o')
    hold_playback(page := visit(sent_away(tmp_path / "out"), served))
    rows = page.locator(".row")
    expect(rows).to_contain_text(["no end yet", "blank or covered", " s"])
    rows.nth(1).click()
    frame_shown(page)
    page.keyboard.press("ArrowLeft")
    assert frame_shown(page) == round(25 * told[2]["start_s"]) - 25
    rows.nth(2).click()
    assert frame_shown(page) == 0
    assert rows.nth(2).locator("img").evaluate("(image) => image.naturalWidth") == 64
    page.keyboard.press("f")
    (mark,) = saved_marks(page)
    assert (mark["path"], mark["start_s"]) == (told[0]["clip"], "0")
    assert float(mark["end_s"]) == told[1]["end_s"]
    assert (mark["mark"], mark["model"]) == ("false_alarm", model.partition("=")[2])


@EITHER_WAY
def test_a_click_on_the_timeline_seeks_the_whole_video(visit, tmp_path, served):
    video = numbered_video(tmp_path / "cam #1" / "50% é?.mp4", 224)
    page = visit(report(tmp_path, scored(video, SCORES), save=False), served)
    tab(page, "Videos")
    box = page.locator(".timeline canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 20)
    assert frame_shown(page) == pytest.approx(112, abs=1)


def test_a_long_event_plays_on_through_its_parts(visit, tmp_path):
    video = write_film(
        tmp_path / "a.avi", (numbered_frame(n % 256) for n in range(16 * 120)), picture="mpeg4"
    )
    page = visit(report(tmp_path, scored(video, [0.9] * 120)))
    frame_shown(page)
    page.locator("video").evaluate("(video) => (video.currentTime = 59.8, video.play())")
    page.wait_for_function("() => document.querySelector('video').src.endsWith('-2.mp4')")


@pytest.mark.parametrize(
    ("options", "origin_s", "message"),
    [
        ({"picture": "mpeg4", "sound": tone(9, 440)}, 0, "picture that this browser cannot show"),
        ({"times": [100_000 + 40 * n for n in range(224)]}, 100, "timestamps that start late"),
    ],
)
def test_a_file_that_the_browser_gets_wrong_plays_its_clips_and_says_why_not_more(
    visit, tmp_path, options, origin_s, message
):
    video = write_film(tmp_path / "a.mp4", map(numbered_frame, range(224)), **options)
    hold_playback(page := visit(report(tmp_path, scored(video, SCORES, origin_s), after_s=0)))
    tab(page, "Videos")
    box = page.locator(".timeline canvas").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 0.99, box["y"] + 20)
    expect(page.locator(".notice")).to_contain_text(message)
    page.mouse.click(box["x"] + box["width"] * 168 / 224, box["y"] + 20)
    assert frame_shown(page) == pytest.approx(168, abs=1)


def test_the_heat_map_lies_over_its_part_of_the_picture(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("clean_anomaly.reporting.page.report._MOST_OF_VIDEOS", 0)
    heatmaps = np.zeros((10, 2, 4), np.float32)
    heatmaps[5, 0, 3] = heatmaps[6, 1, 0] = 0.9
    item = scored(numbered_video(tmp_path / "a.mp4", 160), heatmaps.max(axis=(1, 2)))
    page = visit(report(tmp_path, replace(item, heatmaps=heatmaps)))
    assert frame_shown(page) == 80
    read = """(canvas) => {
        const copy = new OffscreenCanvas(4, 2).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        return [...copy.getImageData(0, 0, 4, 2).data].filter((_, n) => n % 4 > 2);
    }"""
    for layer, picture in zip(page.locator(".heat").all(), ["img", "video"], strict=True):
        assert np.flatnonzero(layer.evaluate(read)).tolist() == [3]
        over, under = layer.bounding_box(), page.locator(picture).bounding_box()
        assert over["width"] / over["height"] == pytest.approx(64 / 48, abs=0.02)
        assert (over["y"], over["height"]) == pytest.approx((under["y"], under["height"]), abs=1)
        middles = [box["x"] + box["width"] / 2 for box in (over, under)]
        assert middles[0] == pytest.approx(middles[1], abs=1)
    page.keyboard.press("ArrowRight")
    assert frame_shown(page) == 105
    assert np.flatnonzero(page.locator(".stage .heat").evaluate(read)).tolist() == [4]


@pytest.mark.parametrize(("name", "entry"), [("Events", ".row"), ("Videos", ".card")])
def test_the_player_is_large_and_stays_in_view(visit, tmp_path, name, entry):
    item = scored(numbered_video(tmp_path / "a.mp4", 16 * 16), [0.9, 0] * 8)
    hold_playback(page := visit(report(tmp_path, item)))
    tab(page, name)
    page.locator(entry).last.click()
    assert frame_shown(page) == 14 * 16
    expect(page.locator("video")).to_be_in_viewport(ratio=1)
    expect(page.locator(".timeline")).to_be_in_viewport(ratio=1)
    assert page.locator("video").bounding_box()["height"] > 360
