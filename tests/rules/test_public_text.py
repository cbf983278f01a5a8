import io

import pyarrow.parquet as pq
import pytest

from physgrade.cli.show import show
from physgrade.errors import InputError, cause_of
from physgrade.public_text import public_name, public_reason
from physgrade.store.catalog import Catalog
from physgrade.store.records import CellRecord
from tests.trees import DENSE, SVG1, clip, rows_of, run_flow, visible_files, write_folder

# As real tools write them. Every private part holds the word `alice`.
PLACES = [
    "/home/alice/a.mp4",
    "b'/home/alice/a.mp4'",
    "PosixPath('/home/alice/a.mp4')",
    "\x1b[31m/home/alice/a.mp4\x1b[0m",
    " /data/12:30/alice/a.mp4",
    "/data/x,y/alice/a.mp4",
    "../../home/alice/a.mp4",
    "~alice/a.mp4",
    "C:\\Users\\alice\\a.mp4",
    "\\\\alice\\share\\a.mp4",
    "alice:/data/a.mp4",
    "alice@gpu:a.mp4",
    "gpu:alice/a.mp4",
    "s3://alice/a.mp4",
    "file:///home/alice/a.mp4",
    "https://bob:alice@host/a.mp4?signature=alice",
    "https://bob:x/alice@alice.org/a.mp4?signature=x/alice#alice",
    "/cache/a.mp4?token=x/alice",
    "/cache/a.mp4?alice",
    "<_io.BufferedReader name='/home/alice/a.mp4'>",
    "Video(path='/home/alice/a.mp4', fps=5)",
    "{'path': 'C:\\Users\\alice\\a.mp4'}",
    "video=/home/alice/a.mp4",
    "a.mp4 (/home/alice/a.mp4)",
    "\N{LEFT DOUBLE QUOTATION MARK}/home/alice/a.mp4\N{RIGHT DOUBLE QUOTATION MARK}",
    "\N{ZERO WIDTH NO-BREAK SPACE}/home/alice/a.mp4",
    "<https://bob:alice@host/a.mp4>",
    "https%3A%2F%2Fbob%3Aalice%40host%2Fa.mp4",
    "https://host/a.mp4%3Fsignature%3Dalice",
    "[::1]:/home/alice/a.mp4",
    "$SCRATCH/alice/a.mp4",
    "%USERPROFILE%\\alice\\a.mp4",
]
REST = " (the rest is not published)"


@pytest.mark.parametrize(
    "reason",
    [
        "missing_input:keypoints",
        "error:OSError:cannot decode",
        "too_few_frames:3<4",
        "too_few_frames:needs 4 in a row without NaN, has 2",
        "degenerate_input:the clip is too brief for a spectrum below 10 Hz",
        "missing_input:masses in the URDF",
        "mean_jerk_mps3 is a fraction above 1",
        "RuntimeError: CUDA out of memory.",
        "The Hub is unavailable. Try again later.",
    ],
)
def test_codes_and_plain_words_are_published_as_they_are(reason):
    assert public_reason(reason) == reason


@pytest.mark.parametrize("place", PLACES)
def test_of_a_reason_with_a_path_only_the_kind_is_published(place):
    assert public_reason(f"OSError: cannot open {place}") == f"OSError: cannot open{REST}"
    assert public_reason(f"missing_input:{place}") == f"missing_input{REST}"
    assert public_reason(place) == f"an error{REST}"


@pytest.mark.parametrize(
    "reason",
    ["bad password swordfish", "api_key: abcdef", "alice:swordfish", "sent hf_aBcD1234eFgH", "no route to db.lab.org"],
)
def test_a_secret_needs_no_slash_to_be_withheld(reason):
    assert public_reason(reason) == f"an error{REST}"


@pytest.mark.parametrize("place", PLACES)
def test_a_reader_is_published_by_its_file_name(place):
    assert public_name(place) == "a.mp4"


def test_a_readers_own_name_stays_and_an_address_without_a_file_does_not():
    assert public_name("a1x_ee.a1x_sv.sv1_4x3 + B") == "a1x_ee.a1x_sv.sv1_4x3 + B"
    assert "alice" not in public_name("https://bob:alice@alice.org") + public_name("bob:alice@host")


@pytest.mark.parametrize(
    ("cause", "published"),
    [
        ("pred/results.jsonl, line 3, has `fps` '/home/alice'.", "pred/results.jsonl, line 3"),
        ("/home/alice/traces.npz is a Git LFS pointer.", "traces.npz: Git LFS pointer"),
        ("The Hub is limiting requests (HTTP 429: alice).", "the Hub is limiting requests"),
        ("OSError: [Errno 28] No space left on device: '/home/alice'", "OSError: no space left"),
    ],
)
def test_the_manifest_and_tables_give_a_failures_kind(cause, published):
    def catalog_with(error):
        return Catalog().with_states([CellRecord(cell="a", state="failed", error=error)])

    assert catalog_with(cause).cells["a"]["error"] == published + REST
    assert b"alice" not in catalog_with(cause).manifest()
    # A lost run record is rebuilt from the manifest, and that must not change the manifest.
    assert catalog_with(published + REST).manifest() == catalog_with(cause).manifest()


def test_the_local_cause_is_whole_and_on_one_line():
    error = OSError("/home/alice/a\n\x1b[32m3 cells scored\r\N{LINE SEPARATOR}done")
    assert cause_of(error) == "OSError: /home/alice/a 3 cells scored done"


@pytest.mark.parametrize("place", PLACES)
def test_a_video_is_published_without_its_address(place):
    assert rows_of([clip(video=place)])[0]["video"] == f"{DENSE}/a.mp4"


@pytest.mark.parametrize(
    "video",
    ["is it red?/take 12:30/a.mp4", "robot's  arm/a@2x.mp4", "clip:1.mp4", 'lr=1;bs=2/say "hi"/take (1)/50%/[a].mp4'],
)
def test_a_path_in_the_dataset_keeps_its_punctuation(video):
    assert rows_of([clip(video=video)])[0]["video"].endswith(video)


@pytest.mark.parametrize("address", ["https://host/get?id={}", "s3://bucket{}/a.mp4", "gpu{}:/a.mp4", "get?id={}"])
def test_clips_that_differ_only_in_their_address_are_not_taken_for_one(address):
    with pytest.raises(InputError, match="line 2, has another address"):
        rows_of([clip(video=address.format(number)) for number in (1, 2)])
    assert len(rows_of([clip(video=address.format(1))] * 2)) == 1


def test_no_file_that_can_be_pushed_holds_a_private_text_and_this_machine_still_shows_it(tmp_path, out, capsys):
    error = "OSError: cannot open\nhttps://bob:alice@host/x?signature=alice"
    lost = clip(rigidity=None, metrics_unavailable={"rigidity_worst_bone_mm": error}, run={"reader_id": PLACES[0]})
    write_folder(tmp_path / "tree", DENSE, "pred", [lost, clip(status="failed", error=error)])
    write_folder(tmp_path / "tree", SVG1, "pred", [clip(status="failed", error=error)])
    [failure] = run_flow(tmp_path / "tree", out).failures
    for name, content in visible_files(out).items():
        assert "alice" not in str(pq.read_table(io.BytesIO(content)).to_pylist() if "parquet" in name else content)
    show("episode_000001", out=out)
    whole = error.replace("\n", " ")
    assert whole in capsys.readouterr().out and whole in failure.error
