"""A loopback stand-in for the Hugging Face Hub: datasets, buckets and Xet storage. For tests and benchmarks only.

    python -m tests.standin_hub FOLDER [--repo lab/rollouts] [--port 0]     # prints its URL

Point the real client at it with HF_ENDPOINT=<url>. FOLDER is served both as that dataset and as a bucket of that name.
GET /_stats gives requests and body bytes by kind (?reset=1 clears them afterwards).
POST /_faults replaces the active faults with the JSON fields of `Faults`; {} clears them.
"""

from tests.standin_hub.faults import Faults
from tests.standin_hub.hub import Hub

__all__ = ["Faults", "Hub"]
