from collections import defaultdict

import pytest

from physgrade.monitor.rendering import prose
from physgrade.reading import Reading
from physgrade.scoring.thresholds_file import ThresholdsFile
from physgrade.wording import caveats, without_codes
from tests.monitor.folders import real_clips, steady
from tests.trees import clip, rows_of, summary_of


def reading_of(record):
    clips = [record, steady(), steady()]
    return Reading(rows_of(clips, real_clips())[0], summary_of(clips, real_clips()), ThresholdsFile.parse("").base)


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        (steady(joint_limit=0.72, spikes={"jerk": {9: 120}}), "No event is on joint_limit, so there is no moment"),
        (steady(joint_limit=0.72), "No event is on joint_limit, so there is no moment"),
        (steady(spikes={"rigidity": {3: 30}}), "Look first at the rigidity in frame 3."),
        (steady(rigidity=40.0), "The rigidity is much the same all through the clip, so there is no moment"),
        (steady(rigidity=40.0, spikes={"rigidity": {11: 90}}), "Look first at frame 11, where the rigidity of frames"),
        (steady(spikes={"teleport": {4: 1, 5: 1}, "jerk": {9: 120}}), "Look first at the teleport in frames 4-5."),
        (steady(spikes={"teleport": dict.fromkeys(range(1, 30), 1)}), "The teleport is much the same all through"),
        (steady(spikes={"jerk": {9: 120}}), "Look first at the jerk in frame 9."),
    ],
)
def test_look_first_points_at_the_broken_axis_or_says_that_it_cannot(record, advice):
    reading = reading_of(record)
    assert advice in reading.sentence
    assert bool(reading.first_look) == advice.startswith("Look first")


def test_a_clean_clip_with_an_ordinary_spike_is_sent_nowhere():
    assert reading_of(steady(spikes={"jerk": {9: 40}})).sentence.endswith("none beyond what real footage reaches.")


def test_a_reading_never_passes_off_what_is_unknown_as_clean():
    partial = reading_of(clip(rigidity=None, metrics_unavailable={"rigidity_worst_bone_mm": "unobservable:no_bones"}))
    assert "clean (level 1 of 5) on the 3 of 4 axes that were measured. The clip has no traces" in partial.sentence
    assert partial.warnings == ["rigidity is not measured in this clip: it cannot be observed: no bones"]
    assert "too smooth" in reading_of(steady(0.1)).warnings[0]


def test_a_message_for_the_terminal_reads_well_on_a_page():
    assert prose("Run `a <b>`: missing_input:q") == "Run <code>a &lt;b&gt;</code>: the scorer lacked q"


def test_a_cells_caveats_are_in_words_wherever_they_are_printed():
    row = defaultdict(lambda: None, lost_axes=[{"axis": "rigidity", "reason": "unobservable:no_bones"}])
    assert caveats(row) == ["rigidity is not measured in most clips: it cannot be observed: no bones"]
    assert without_codes("error:/data/my_clip.mp4") == "the scorer failed: /data/my_clip.mp4"


def test_an_event_beyond_real_footage_is_listed_before_the_main_problems_lesser_ones():
    reading = reading_of(steady(spikes={"jerk": {5: 40, 17: 900, 26: 45}, "rigidity": {10: 30}}))
    assert [(event["metric"], event["peak_frame"], event["beyond_gt"]) for event in reading.events] == [
        ("jerk", 17, True),
        ("rigidity", 10, True),
        ("jerk", 26, False),
        ("jerk", 5, False),
    ]
