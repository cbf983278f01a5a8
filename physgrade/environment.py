"""Settings for the processes that physgrade owns. A user's own values win, and a host program never gets them."""

DEFAULTS = {
    "OPENBLAS_NUM_THREADS": "1",  # Starting its threads costs more than all our linear algebra.
    "PYDANTIC_DISABLE_PLUGINS": "true",  # Looking for them reads every package's metadata.
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own pool takes longer to set up than our tables take to read.
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",  # They would break into our own lines.
    "HF_HUB_VERBOSITY": "error",  # Its warnings repeat ours, with signed URLs in them.
}
