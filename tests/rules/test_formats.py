import io
import json
import math

import numpy as np
import pytest

from physgrade.errors import InputError
from physgrade.scoring.cell import Scores
from physgrade.scoring.formats import read_table
from physgrade.scoring.formats.in_memory import table_of_records
from physgrade.scoring.formats.kiva import skim
from physgrade.scoring.names import episode_of
from physgrade.scoring.records import scored_lines
from physgrade.scoring.thresholds_file import ThresholdsFile
from tests.trees import DENSE, METRIC, clip, jsonl, random_clips, raw_files

CLEAN = raw_files(random_clips(1, roughness=2))


def score(files, real=CLEAN, thresholds=""):
    tables = read_table(files, DENSE, "pred", ""), read_table(real, DENSE, "gt", "")
    return scored_lines(Scores.of(*tables, ThresholdsFile.parse(thresholds).base))


def rows(*arguments):
    return [json.loads(line) for line in score(*arguments).splitlines()]


def edited(name, change, files=CLEAN):
    return files | {name: jsonl(map(change, map(json.loads, files[name].splitlines())))}


def kiva(path="/data/run/episode_000001.mp4", **series):
    return {"path": path, "violations": {axis: {"per_frame": frames} for axis, frames in series.items()}}


@pytest.mark.parametrize("name", ["results.jsonl", "traces_index.jsonl"])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\n" + data.replace(b"\n", b"\n  \n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"/", b"\\\\"),
        lambda data: data.replace(b'"dense', b'"./dense'),
        lambda data: data.replace(b'"dense', '"/home/zoë b/data/dense'.encode()),
        lambda data: data.replace(b'"dense', b'"C:/data/dense').replace(b"/", b"\\\\"),
        lambda data: b"".join(reversed(data.splitlines(keepends=True))),
    ],
    ids=["bom", "crlf", "cr", "blank", "no-newline", "backslashes", "dot", "absolute", "windows", "reversed"],
)
def test_a_file_as_people_save_it_gives_the_clean_result(name, save):
    assert score(CLEAN | {name: save(CLEAN[name])}) == score(CLEAN)


def test_flat_records_and_records_straight_from_the_scorer_read_the_same():
    flat = edited("results.jsonl", lambda r: {"video": r["video"], **r["clip"], **r["metrics"]})
    straight = edited("results.jsonl", lambda r: r | {"video": None, "clip": r["clip"] | {"path": f"/x/{r['video']}"}})
    assert score(flat) == score(straight) == score(CLEAN)


def test_the_index_sets_the_first_frame():
    files = raw_files([clip(traces={"rigidity": [50]})])
    about = {"traces": {"rigidity_worst_bone_mm": {"length": 1, "first_frame_index": 7}}}
    assert rows(edited("traces_index.jsonl", lambda e: e | about, files))[0]["violations"][0]["frames"] == [7, 7]


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "<f2", "<i8", "u1"])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_traces_of_any_numeric_type_read_the_same(dtype, save):
    files = raw_files([clip(traces={"rigidity": [1, 50, 2]})])
    save(archive := io.BytesIO(), **{"c0/rigidity_worst_bone_mm": np.array([1, 50, 2], dtype)})
    assert score(files | {"traces.npz": archive.getvalue()}) == score(files)


RESULTS = CLEAN["results.jsonl"]
WRONG_LENGTH = {"traces": {"mean_jerk_mps3": {"length": 5}}}
BROKEN = {
    "cut": (CLEAN | {"results.jsonl": RESULTS[:-30]}, "pred/results.jsonl, line 6, ends in the middle"),
    "empty": (CLEAN | {"results.jsonl": b""}, "has no records"),
    "utf-16": (CLEAN | {"results.jsonl": RESULTS.decode().encode("utf-16")}, "not UTF-8"),
    "indented": (CLEAN | {"results.jsonl": json.dumps(clip(), indent=1).encode()}, "indented JSON"),
    "array": (CLEAN | {"results.jsonl": b"[1]\n"}, "line 1, is not a record"),
    "lfs": (CLEAN | {"results.jsonl": b"version https://git-lfs.github.com/spec/v1\n"}, "git lfs pull"),
    "no video": (edited("results.jsonl", lambda r: r | {"video": None}), "names no clip"),
    "text fps": (edited("results.jsonl", lambda r: r | {"clip": {"fps": "5"}}), "`fps` '5'"),
    "odd status": (edited("results.jsonl", lambda r: r | {"status": "partial"}), "`status`"),
    "length": (edited("traces_index.jsonl", lambda e: e | WRONG_LENGTH), "line 1, says that c0/mean_jerk_mps3 has 5"),
    "unknown id": (edited("traces_index.jsonl", lambda e: e | {"clip_id": e["video"]}), "which pred/traces.npz lacks"),
    "shared id": (edited("traces_index.jsonl", lambda e: e | {"clip_id": "c0"}), "to a second clip"),
    "other run": (edited("traces_index.jsonl", lambda e: e | {"video": "x" + e["video"]}), "names none of the clips"),
    "empty index": (CLEAN | {"traces_index.jsonl": b""}, "names none of the clips"),
    "cut zip": (CLEAN | {"traces.npz": CLEAN["traces.npz"][:-40]}, "not a whole zip"),
    "lfs zip": (CLEAN | {"traces.npz": b"version https://git-lfs.github.com/spec/v1\n"}, "npz is a Git LFS pointer"),
    "two readers": (raw_files([clip(run={"reader_id": name}) for name in "AB"]), "readers 'A' and 'B'"),
    "no zip": ({name: CLEAN[name] for name in ("results.jsonl", "traces_index.jsonl")}, "traces.npz is missing"),
    "half flag": (raw_files([clip(traces={"teleport": [0, 0.5]})]), "only 0 or 1"),
    "two shapes": ({"results.jsonl": RESULTS + jsonl([kiva(rigidity=[1])])}, "line 7, is a KIVA record among"),
    "other shape than gt": ({"results.jsonl": jsonl([kiva(rigidity=[1])])}, "its ground truth kinescore"),
    "other scorer than gt": (raw_files([clip(run={"suite_id": "physgrade-kinematics-1"})]), "has physgrade records"),
    "one name": ({"results.jsonl": jsonl([kiva("/a/e.mp4"), kiva("/b/e.mp4")])}, "both would be the video"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_fails_with_its_place_and_cause(case):
    files, message = BROKEN[case]
    with pytest.raises(InputError) as failure:
        score(files)
    assert message in str(failure.value)


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("physgrade.scoring.formats.jsonl.MAX_LINE_CHARS", 100),
        ("physgrade.scoring.formats.results.MAX_CLIPS", 5),
        ("physgrade.scoring.formats.npz.MAX_CELL_FRAMES", 100),
    ],
)
def test_input_past_a_limit_is_refused(limit, value, monkeypatch):
    monkeypatch.setattr(limit, value)
    with pytest.raises(InputError, match=f"over the limit of {value}"):
        score(CLEAN)


def test_a_trace_that_would_inflate_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit of 1,000,000 frames"):
        score(raw_files([clip(traces={"jerk": np.zeros(3_000_000)})]))


def test_kiva_series_lose_their_padding_and_units():
    real = {"results.jsonl": jsonl([kiva(jerk=[0, 0, 10_000, 0])])}
    record = kiva(jerk=[0, 0, 10_000, 50_000, 0], rigidity=[2, 4], joint_limit=[3, 3.1], teleport=[0, 2000, 2001])
    files = {"results.jsonl": jsonl([record, {"path": "/data/b.mp4", "error": "no robot"}])}
    [row] = rows(files, real)
    assert row["video"] == f"{DENSE}/episode_000001.mp4"
    assert list(row["values"].values()) == [30, 3, 0.5, 0.5]
    assert {e["metric"]: e["frames"] for e in row["violations"]} == {
        "jerk": [3, 3],
        "joint_limit": [1, 1],
        "teleport": [2, 2],
    }
    assert rows(files, real, "[kiva]\njoint_limit_deg = 1")[0]["values"]["limit_violation_frac"] == 1


def test_a_kiva_axis_that_is_absent_or_not_finite_is_unmeasured():
    files = {"results.jsonl": jsonl([kiva(rigidity=[1], joint_limit=[0, math.nan])])}
    assert rows(files, files)[0]["unmeasured"].keys() == {"jerk", "joint_limit", "teleport"}


@pytest.mark.parametrize("empty", [math.nan, None, ""])
def test_a_kiva_record_that_went_through_a_data_frame_is_a_good_clip(empty):
    files = {"results.jsonl": jsonl([kiva(rigidity=[2, 4]) | {"error": empty, "video": empty}])}
    assert rows(files, files)[0]["values"]["rigidity_worst_bone_mm"] == 3


def test_the_quick_parser_of_kiva_records_agrees_with_the_full_one():
    record = kiva(jerk=[0, 0, 1e4, 52_000.1, 0], rigidity=[2, 4.5], teleport=[0, 2000, 2001]) | {"segments": [{"a": 1}]}
    # A NaN is no JSON, and so takes the line to the full parser.
    quick, full = ({"results.jsonl": jsonl([record | more])} for more in ({}, {"seconds": math.nan}))
    assert skim(quick["results.jsonl"].decode()).keys() == {"path", "violations"}
    assert skim(full["results.jsonl"].decode()) is None
    assert score(quick, quick) == score(full, full)


def test_records_in_memory_give_the_table_of_their_files():
    clips = random_clips(1, roughness=2)
    records = [json.loads(line) for line in RESULTS.splitlines()]
    for record, given in zip(records, clips, strict=True):
        record["traces"] = {METRIC[axis]: trace.astype("f4") for axis, trace in given["traces"].items()}
        record["metrics"] = {key: np.float64(value) for key, value in record["metrics"].items()}
    tables = table_of_records(records, DENSE, "clips"), read_table(CLEAN, DENSE, "gt", "")
    assert scored_lines(Scores.of(*tables, ThresholdsFile.parse("").base)) == score(CLEAN)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("a.mp4", r"clips\[1\] is a str"),
        (clip(fps="5"), r"clips\[1\] has `fps` '5'"),
        (clip(traces={"mean_jerk_mps3": np.zeros((2, 2))}), r"clips\[1\] has a mean_jerk_mps3 trace that is not"),
    ],
)
def test_a_bad_record_in_memory_is_named_by_its_position(record, message):
    with pytest.raises(InputError, match=message):
        table_of_records([clip(), record], DENSE, "clips")


@pytest.mark.parametrize(
    ("video", "episode"),
    [
        ("c/episode_000255/pred_all_views.mp4", "episode_000255"),
        ("c/iter_1/task/episode_000001/full_gt.mp4", "episode_000001"),
        ("c/iter_1/0000_pred.mp4", "0000"),
        ("c/global/episode_000000_gt.mp4", "episode_000000"),
        ("c/global/episode_000000.mp4", "episode_000000"),
    ],
)
def test_episode_names(video, episode):
    assert episode_of(video) == episode
