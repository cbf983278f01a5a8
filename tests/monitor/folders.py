"""A synthetic tree with one clip whose events are known, and reading the monitor's pages as text."""

import html
import re
import shutil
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
SPIKY_PAGE = clip_link(SVG1, SPIKY)


def steady(jerk=5.0, **more):
    traces = {"jerk": [jerk] * (FRAMES - 3), "rigidity": [1.0] * FRAMES, "teleport": [0.0] * (FRAMES - 1)}
    return clip(**{"jerk": jerk, "traces": traces, "frames": FRAMES} | more)


def spiky(**more):
    """Broken by jerk. Its jerk event, of level 5, is within the ground truth's reach; its rigidity event is not."""
    record = steady(**more)
    record["metrics"]["mean_jerk_mps3"] = 32.0
    record["traces"]["jerk"][13:16] = [40.0, 90.0, 50.0]  # frames 16 to 18
    record["traces"]["rigidity"][6:9] = [12.0, 25.0, 11.0]
    return record


def real_clips():
    clips = [steady(10.0) for _ in range(4)]
    clips[2]["traces"]["jerk"][22] = 100.0  # frame 25
    return clips


def write_eventful_tree(root):
    write_folder(root, DENSE, "gt", real_clips())
    write_folder(root, DENSE, "pred", [steady() for _ in range(4)])
    write_folder(root, PISA, "pred", [steady(), steady(12.0), steady(), steady()])
    write_folder(root, SVG1, "pred", [steady(), steady(22.0), spiky(), steady(status="failed", error="cannot decode")])
    put_video(root / SPIKY)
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
    spaced = re.sub(r"<(?=small|td|th|dd)", " <", response.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())
