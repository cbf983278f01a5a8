"""Draws the demo's three synthetic videos again. It needs ffmpeg on the PATH.

python -m benchmarks.draw_demo_videos
"""

from pathlib import Path
from typing import get_args

from matplotlib.animation import FFMpegWriter
from matplotlib.figure import Figure

from physgrade.sample import arm


def draw(motion: arm.Motion, path: Path) -> None:
    figure = Figure((4.8, 3.6), facecolor="#eef1f4")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.45, 0.75), ylim=(-0.1, 0.8), frame_on=False, xticks=[], yticks=[])
    axes.axhspan(-0.1, 0, color="#c5ccd3")
    axes.text(0.72, -0.065, "synthetic", color="#4d5761", ha="right")
    [bones] = axes.plot(
        [],
        [],
        color="#33506b",
        linewidth=13,
        solid_capstyle="round",
        marker="o",
        markersize=19,
        markerfacecolor="#f0a030",
    )
    writer = FFMpegWriter(
        int(arm.FPS), "libx264", extra_args=["-crf", "30", "-pix_fmt", "yuv420p", "-movflags", "faststart"]
    )
    with writer.saving(figure, path, dpi=100):
        for points in arm.keypoints(motion):
            bones.set_data(points[:, 0], points[:, 2])
            writer.grab_frame()


if __name__ == "__main__":
    for name in get_args(arm.Motion):
        draw(name, Path(arm.__file__).with_name(f"{name}.mp4"))
