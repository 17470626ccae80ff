"""Writes a report, and reads what its page shows."""

import csv

import cv2
import numpy as np
from samples import frame_number

from clean_anomaly.config.command import ClipSettings
from clean_anomaly.media.pool import DecoderPool
from clean_anomaly.reporting.clip_store import ClipStore
from clean_anomaly.reporting.clips import save_clips
from clean_anomaly.reporting.page.report import ReportContent, write_report

DECODERS = DecoderPool(1, 120)


def report(folder, *videos, **settings):
    folder.mkdir(exist_ok=True)
    store = ClipStore(folder, ClipSettings(**{"before_s": 1, "after_s": 1} | settings))
    clips = save_clips(store, videos, DECODERS)
    write_report(folder, ReportContent("title", "note", videos, clips=clips), DECODERS)
    return folder


def tab(page, name):
    page.locator("nav button", has_text=name).click()


def hold_playback(page):
    """Keep the player at the moment at which it would start, and count its starts."""
    page.evaluate("window.plays = 0, HTMLMediaElement.prototype.play = async () => plays++, 0")


def frame_shown(page):
    """Wait until the player has done its seek, and read the number on the screen."""
    ready = "(v = document.querySelector('video')) => v?.readyState > 1 && !v.seeking && !v.hidden"
    page.wait_for_function(f"() => ({ready})()")
    page.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done), 100))")
    box = page.locator("video").bounding_box()
    width = box["height"] * 64 / 48
    strip = box | {"x": box["x"] + (box["width"] - width) / 2, "width": width, "height": 20}
    shot = page.screenshot(clip=strip, style=".heat { display: none }")
    return frame_number(cv2.resize(cv2.imdecode(np.frombuffer(shot, np.uint8), 1), (64, 48)))


def saved_marks(page, file=None):
    with page.expect_download() as download:
        page.locator("#save").click()
    if file:
        download.value.save_as(file)
    return [*csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())]
