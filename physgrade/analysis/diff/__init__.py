"""Which clips moved between two runs, and why."""
