"""A synthetic tree with one clip whose events are known, and reading the monitor's pages as text."""

import html
import re
import shutil
import statistics
from pathlib import Path

from physgrade.monitor.rendering import clip_link
from physgrade.store import history
from physgrade.store.output import OutputFolder
from tests.trees import DENSE, PISA, SVG1, clip, write_folder

# 30 frames at 5 fps, and frame n is one grey, 8 n. Made with:
#   ffmpeg -f lavfi -i "color=s=96x64:r=5:d=6,format=gray,geq=lum=8*N" -pix_fmt yuv420p -c:v libvpx-vp9 -lossless 1 -g 5
SYNTHETIC_VIDEO = Path(__file__).with_name("synthetic.mp4")
FRAMES, GREY_A_FRAME = 30, 8
SPIKY = f"{SVG1}/episode_000002/pred_all_views.mp4"
SPIKY_REAL = f"{DENSE}/episode_000002/gt_all_views.mp4"
SPIKY_PAGE = clip_link(SVG1, SPIKY)


def steady(jerk=5.0, rigidity=1.0, spikes=None, **more):
    """`spikes` is {axis: {frame: value}}. Each metric is the mean of its trace, as the scorer writes it."""
    traces = {"jerk": [jerk] * (FRAMES - 3), "rigidity": [rigidity] * FRAMES, "teleport": [0.0] * (FRAMES - 1)}
    for axis, values in (spikes or {}).items():
        for frame, value in values.items():
            traces[axis][frame - FRAMES] = value
    traces = {axis: trace for axis, trace in traces.items() if trace[0] is not None}
    means = {"rigidity": None} | {axis: statistics.fmean(trace) for axis, trace in traces.items()}
    return clip(**means | {"traces": traces, "frames": FRAMES} | more)


def spiky(**more):
    """Broken by jerk, with a mean of 32. Its rigidity is clean, apart from one event."""
    return steady(spikes={"jerk": {16: 150, 17: 450, 18: 144}, "rigidity": {6: 12, 7: 25, 8: 11}}, **more)


def real_clips(**more):
    return [steady(10.0, spikes={"jerk": {25: 100}} if episode == 2 else None, **more) for episode in range(4)]


def write_eventful_tree(root):
    write_folder(root, DENSE, "gt", real_clips())
    write_folder(root, DENSE, "pred", [steady() for _ in range(4)])
    write_folder(root, PISA, "pred", [steady(), steady(12.0), steady(), steady()])
    write_folder(root, SVG1, "pred", [steady(), steady(22.0), spiky(), steady(status="failed", error="cannot decode")])
    for video in (SPIKY, SPIKY_REAL):
        put_video(root / video)
    return root


def put_video(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(SYNTHETIC_VIDEO, path)


def cut_short(source, cell):
    """Damages a cell's records, and gives the function that repairs them."""
    results = source / cell / "pred" / "results.jsonl"
    whole = results.read_bytes()
    results.write_bytes(whole[:-20])
    return lambda: results.write_bytes(whole)


def add_run(out, state="reused", **changes):
    """A record like the newest, as if a later run had found nothing to do."""
    folder = OutputFolder(out)
    last = history.latest_run(folder)
    cells = [cell.model_copy(update={"state": state}) for cell in last.cells]
    run = last.model_copy(update={"id": last.id + 1, "cells": cells} | changes)
    history.write_run(history.record_path(folder, run.id), run)


def text_of(response):
    spaced = re.sub(r"<(?=small|td|th|dd)", " <", re.sub(r"<p [^>]* hidden>.*?</p>", "", response.text))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())
