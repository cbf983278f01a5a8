"""Calibration on ratings, all of them synthetic."""

import json
import re
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, cohen_kappa_score, confusion_matrix

from physgrade import calibrate, load
from physgrade.analysis.calibrate.agreement import measures
from physgrade.analysis.calibrate.folder import calibrate_stored
from physgrade.analysis.calibrate.labels import read_labels
from physgrade.analysis.calibrate.matching import clips_named
from physgrade.errors import SetupError
from physgrade.scoring.axes import JERK, RIGIDITY, VERDICTS
from physgrade.scoring.thresholds_file import ThresholdsFile
from tests.analysis.folders import scored
from tests.trees import DENSE, SVG1, clip, run_flow, write_folder

FRAMES, EPISODES = 48, 200
DEFAULTS = ThresholdsFile.parse("").base
GRADES = ("Good", "Good", "Medium", "Bad", "Bad")


def varied_clips(seed, spread):
    rng, clips = np.random.default_rng(seed), []
    for _ in range(EPISODES):
        traces = {
            "jerk": np.float32(10 * rng.lognormal(0, 0.7 * spread) * rng.lognormal(0, 0.3, FRAMES - 3)),
            "rigidity": np.float32(12 * rng.lognormal(0, spread) * rng.lognormal(0, 0.3, FRAMES)),
        }
        clips.append(clip(**{axis: float(t.mean()) for axis, t in traces.items()}, traces=traces, frames=FRAMES))
    return clips


CLIPS = {DENSE: varied_clips(1, 1), SVG1: varied_clips(2, 1)}
REAL = varied_clips(0, 0.1)
BAND = np.median([each["metrics"][JERK.metric] for each in REAL])
BY_VIDEO = {
    f"{cell}/episode_{number:06}/pred_all_views.mp4": each
    for cell, clips in CLIPS.items()
    for number, each in enumerate(clips)
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("rated"), CLIPS, REAL)


@pytest.fixture
def calibrated(folder, tmp_path):
    def run(rows):
        lines = ["video,rating,start_frame,end_frame", *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "labels.csv").write_text("\n".join(lines))
        return calibrate_stored(folder, tmp_path / "labels.csv")

    return run


def ratings(jerk_scale, rigidity_scale, seed=0, raters=3):
    """Each rater sees each value about 15% off, and one time in ten answers at random."""
    rng = np.random.default_rng(seed)
    for video, each in list(BY_VIDEO.items()) * raters:
        seen = {JERK: each["metrics"][JERK.metric] / BAND / jerk_scale}
        seen[RIGIDITY] = each["metrics"][RIGIDITY.metric] / rigidity_scale
        level = max(1 + np.searchsorted(DEFAULTS.edges(axis), v * rng.lognormal(0, 0.15)) for axis, v in seen.items())
        yield video, int(level if rng.random() > 0.1 else rng.integers(1, 6))


def fitted(found):
    return ThresholdsFile.parse(found.thresholds).for_cell(DENSE)


@pytest.mark.parametrize("words", [range(1, 6), VERDICTS, GRADES], ids=["numbers", "verdicts", "grades"])
@pytest.mark.parametrize("scales", [(1.6, 2.5), (1, 0.6), (0.7, 1), (3, 4)])
def test_ratings_from_a_known_ladder_give_it_back(calibrated, scales, words):
    found = calibrated((video, words[level - 1]) for video, level in ratings(*scales))
    for axis, scale in zip((JERK, RIGIDITY), scales, strict=True):
        assert fitted(found).edges(axis) == pytest.approx(np.array(DEFAULTS.edges(axis)) * scale, rel=0.1)
    (trial,) = found.groups[0].trials
    assert (trial.n_ratings, trial.n_episodes, trial.n_classes) == (1200, EPISODES, len(set(words)))
    assert trial.fitted.kappa.value > trial.present.kappa.value > trial.commonest.kappa.high
    assert {change.section for change in found.groups[0].changes} <= {"jerk", "rigidity"}


def test_ratings_of_segments_give_their_cuts_back(calibrated):
    rng, rows = np.random.default_rng(0), []
    for video, each in BY_VIDEO.items():
        jerk, rigidity = np.r_[0, 0, 0, each["traces"]["jerk"]], each["traces"]["rigidity"]
        for first in range(0, FRAMES, 16):
            is_bad = jerk[first : first + 16].max() > 30 or np.median(rigidity[first : first + 16]) > 25
            rows.append((video, "Medium" if is_bad ^ (rng.random() < 0.15) else "Good", first, first + 15))
    found = calibrated(rows)
    assert fitted(found).segments["cuts"] == pytest.approx({"jerk": 30, "rigidity": 25}, rel=0.1)
    assert fitted(found).edges(RIGIDITY) == DEFAULTS.edges(RIGIDITY)
    assert "fitted on 1,200 segment ratings of 200 episodes" in found.thresholds
    assert found.groups[0].after.generated_flagged < found.groups[0].before.generated_flagged


def test_a_cut_that_the_ratings_leave_alone_is_not_said_to_be_fitted_to_them(calibrated, folder):
    jerk_cut, rows = load(folder.root).cells["segment_cuts"][0].as_py()["jerk"], []
    for video, each in BY_VIDEO.items():
        is_bad = each["traces"]["jerk"][13:29].max() > jerk_cut or np.median(each["traces"]["rigidity"][16:32]) > 40
        rows.append((video, "Bad" if is_bad else "Good", 16, 31))
    jerk, rigidity = calibrated(rows).groups[0].changes
    assert (jerk.value, rigidity.value) == (pytest.approx(jerk_cut), pytest.approx(40, rel=0.1))
    assert "that real footage sets" in jerk.basis
    assert "fitted on 400 segment ratings" in rigidity.basis


@pytest.mark.parametrize("frames", [(), (16, 31)], ids=["clips", "segments"])
def test_pure_noise_changes_nothing_and_its_kappa_covers_zero(calibrated, frames):
    covered = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        found = calibrated((video, rng.integers(1, 6), *frames) for video in BY_VIDEO)
        assert fitted(found).hash == DEFAULTS.hash
        kappa = found.groups[0].trials[0].fitted.kappa
        covered += kappa.low <= 0 <= kappa.high
    assert covered >= 17  # of intervals that should miss one time in twenty


def test_ratings_that_the_present_thresholds_explain_change_nothing(calibrated):
    found = calibrated(ratings(1, 1))
    assert fitted(found).hash == DEFAULTS.hash
    assert found.groups[0].trials[0].present.kappa.low > 0.7


def test_ratings_that_run_the_other_way_are_refused(calibrated):
    with pytest.raises(SetupError, match=r"fall as the score rises.*1 for bad"):
        calibrated((video, (3, 3, 2, 1, 1)[level - 1]) for video, level in ratings(1, 1))


def test_with_too_few_ratings_it_says_how_many_it_needs(calibrated):
    found = calibrated(list(ratings(3, 3))[:30] * 4)
    assert found.groups[0].notes == [
        "Too few ratings: a fit needs 50 rated clips of 10 episodes, and there are 30 of 30."
    ]
    assert fitted(found).hash == DEFAULTS.hash


def test_rows_that_fit_no_clip_or_several_are_listed_and_never_guessed(calibrated, folder, tmp_path, physgrade):
    video = next(iter(BY_VIDEO))
    rows = [(video, 1), ("episode_000000/gt_all_views.mp4", 1), ("episode_000000/pred_all_views.mp4", 1)]
    found = calibrated([*rows, ("nowhere.mp4", 2), (video, ""), (video, 3, 48, 63)])
    assert [(row.line, row.reason) for row in found.unused_rows] == [
        (4, "it matches several clips"),
        (5, "it matches no clip"),
        (6, "it has no rating"),
        (7, "its frames are not among the clip's measured frames"),
    ]
    report = physgrade("calibrate", "--out", folder.root, "--labels", tmp_path / "labels.csv").stderr
    assert "Used 2 of 6 rows" in report
    assert "nowhere.mp4" in report
    with pytest.raises(SetupError, match=r"No row.*Line 2 has 'nowhere.mp4', and it matches no clip"):
        calibrated([("nowhere.mp4", 2)])


def test_a_video_that_two_trees_hold_is_not_guessed(tmp_path):
    for tree in ("week1", "week2"):
        write_folder(tmp_path / "source" / tree, DENSE, "pred", [clip()])
    run_flow(tmp_path / "source", tmp_path / "scores")
    (tmp_path / "labels.csv").write_text(f"video,rating\n{next(iter(BY_VIDEO))},3")
    with pytest.raises(SetupError, match="it matches several clips"):
        calibrate(tmp_path / "scores", labels=tmp_path / "labels.csv")


def test_the_command_reports_the_agreement(calibrated, folder, tmp_path, physgrade):
    kappa = calibrated(ratings(2, 2)).groups[0].trials[0].fitted.kappa
    arguments = "calibrate", "--out", folder.root, "--labels", tmp_path / "labels.csv"
    assert re.search(rf"fitted, proposed .* {kappa.value:.2f} \[{kappa.low:.2f}, ", physgrade(*arguments).stderr)
    assert json.loads(physgrade(*arguments, "--json").stdout)["groups"][0]["trials"][0]["fitted"]["kappa"] == vars(
        kappa
    )


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("m/a/1.mp4", [0]),
        ("a/1.mp4", [0, 1]),
        ("11.mp4", [2]),
        ("/data/videos/n/a/1.mp4", [1]),
        ("M/A/11.MP4", [2]),
        ("b.mp4", [3]),
        ("B.MP4", [3, 4]),
        ("/data/videos/x/a/1.mp4", []),
        ("", []),
    ],
)
def test_a_name_fits_only_at_the_edge_of_a_folder(name, places):
    assert clips_named({name}, ["m/a/1.mp4", "n/a/1.mp4", "m/a/11.mp4", "m/b.mp4", "n/B.mp4"]) == {name: places}


@pytest.mark.parametrize(
    "saved",
    [
        b"video,rating,start_frame,end_frame\na/1.mp4,4,,\na/2.mp4,good,0,15\n",
        b"\xef\xbb\xbfVideo;RATING;Start Frame;End frame\r\n;;;\r\na\\1.mp4;4,0;;\r\n\r\na/2.mp4; GOOD ;0;15\r\n",
        b"sep=;\nMay\nby;rating;video;start_frame;end_frame\n\xe9;Severe;a/1.mp4\nx;Good;a/2.mp4;0.0;15.0",
        b'video\trating\tstart_frame\tend_frame\r"./a/1.mp4"\t4\r'
        + b"video\trating\tstart_frame\tend_frame\ra/2.mp4\tGood\t0\t15",
    ],
)
def test_a_spreadsheets_habits_change_nothing(saved, tmp_path):
    (path := tmp_path / "labels.csv").write_bytes(saved)
    labels = [(label.video, label.level, label.is_coarse, label.frames) for label in read_labels(path)]
    assert labels == [("a/1.mp4", 4, False, None), ("a/2.mp4", 1, True, (0, 15))]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"clip,score\na,1", "no row has the columns video and rating"),
        ("video,rating\na,1".encode("utf-16"), "CSV in UTF-8"),
        (b"video,rating\n", "has no ratings"),
        (b"video,rating,Rating\na,1,2", "two columns called rating"),
        (b"video,rating\n\na,0", "line 3: the rating is '0'"),
        (b"video,rating\na,2.5", "line 2: the rating is '2.5'"),
        (b"video,rating\na,2,5", "line 2: it has more cells than the header"),
        (b"video,rating,start,end\na,2,0,15", "columns called start_frame and end_frame"),
        (b"video,rating,start_frame,end_frame\na,2,16,", "line 2: start_frame is '16' and end_frame ''"),
        (b"video;rating;start_frame;end_frame\na;2;984;1.000", "plain digits"),
        (b'video,rating,note\na,2,"never closed\nb,3,', "line 2: unexpected end of data"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(saved, message, tmp_path):
    (path := tmp_path / "labels.csv").write_bytes(saved)
    with pytest.raises(SetupError, match=re.escape(message)):
        read_labels(path)


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_the_measures_equal_those_of_scikit_learn():
    """Also where a class is never rated or never answered, as happens in resamples."""
    rng, classes, confusions, expected = np.random.default_rng(0), range(5), [], []
    for rated_classes, answered_classes in product([range(5), [0, 1, 4], [2, 3]], [range(5), [0, 3], [2]]):
        rated, answers = rng.choice(rated_classes, 60), rng.choice(answered_classes, 60)
        confusions.append(confusion_matrix(rated, answers, labels=classes))
        kappa = cohen_kappa_score(rated, answers, labels=classes, weights="quadratic")
        expected.append([accuracy_score(rated, answers), balanced_accuracy_score(rated, answers), kappa])
    assert measures(np.array(confusions, float)) == pytest.approx(np.array(expected))
