"""Questions put to scores that already exist: between methods, between runs and between thresholds."""
