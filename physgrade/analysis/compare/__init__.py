"""Each method against the baseline, on the same episodes."""
