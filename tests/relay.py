"""A TCP relay in front of the shared Prefect server, so that a test can take the server away from one run."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, api_url):
        self._server = urlsplit(api_url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._is_hung = False
        self.api_url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/api"
        threading.Thread(target=self._accept, daemon=True).start()

    def hang(self):
        """Connections stay open, and nothing comes back."""
        self._is_hung = True

    def die(self):
        for open_socket in self._sockets:
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)
            open_socket.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection((self._server.hostname, self._server.port))
                self._sockets += ends
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=direction, daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if not self._is_hung:
                    target.sendall(data)
            if not self._is_hung:
                target.shutdown(socket.SHUT_WR)
