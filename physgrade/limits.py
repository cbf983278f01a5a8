"""Limits on input, far above real use. Past one, a cell fails at once instead of exhausting the machine."""

MAX_FILE_BYTES = 2**30
MAX_SETTINGS_BYTES = 2**20
MAX_LABELS_BYTES = 2**25
MAX_LINE_CHARS = 2**24
MAX_CLIPS = 100_000
MAX_FRAMES = 1_000_000  # in one trace
MAX_CELL_FRAMES = 50_000_000  # in all the traces that are read from one folder
MAX_TRACE_EVENTS = 50_000
MAX_CELL_EVENTS = 1_000_000  # in a cell's generated clips, and in its ground truth

MAX_URDF_BYTES = 2**24
MAX_ROBOT_PARTS = 256  # links in a URDF, and collision spheres
MAX_POSE_BYTES = 2**28  # a pose file, and each of its arrays when inflated
MAX_POSE_FRAMES = 100_000
MAX_POSE_FOLDER_FRAMES = 10_000_000  # in a cell's generated clips, and in its ground truth
