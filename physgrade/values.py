"""The base of what tasks hand to each other."""

import msgspec


class Value(msgspec.Struct, frozen=True, weakref=True):
    """Frozen, and opaque to Prefect, which would search every field of a dataclass for futures at each task."""
