"""Listening on loopback."""

import socket

from physgrade.errors import SetupError


def listen(port: int, flag: str) -> socket.socket:
    """Port 0 takes a free one. `flag` is the option that chooses another."""
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=512)
    except (OSError, OverflowError) as error:
        problem = "is in use" if "in use" in str(error) else f"cannot be opened ({error})"
        raise SetupError(f"Port {port} {problem}. Choose another with {flag}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
