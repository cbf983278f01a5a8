"""The stand-in's requests and replies."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]


@dataclass
class Reply(Exception):
    """A response: returned, or raised to leave a handler early."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    cut: bool = False
    trickles: bool = False


def error(status: int, message: str, code: str = "", headers: Json | None = None) -> Reply:
    extra = {"X-Error-Code": code} if code else {}
    text = message.encode("ascii", "replace").decode().replace("\r", " ").replace("\n", " ")
    return Reply({"error": message}, status, {"X-Error-Message": text, **extra, **(headers or {})})


@dataclass
class Request:
    url: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    repo: str = ""
    bucket: str = ""
    rev: str = "main"
    path: str = ""

    def flag(self, name: str) -> bool:
        return self.query.get(name, "").lower() in ("1", "true")


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: Any  # the Hub

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client stopped waiting
            super().handle()

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def do_GET(self) -> None:
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        sent, pairs = self.read_body(), parse_qsl(url.query)
        query = {key: ",".join(v for k, v in pairs if k == key) for key, _ in pairs}
        kind, reply = self.server.answer(self.command, Request(url.path, query, headers, sent))
        is_bytes = isinstance(reply.body, bytes)
        body = reply.body if is_bytes else json.dumps(reply.body).encode()
        out = b"" if self.command == "HEAD" else body[: len(body) // 2] if reply.cut else body
        if kind:
            with self.server.lock:
                self.server.stats[kind].update(requests=1, bytes_in=len(sent), bytes_out=len(out))
        base = {"Content-Type": "application/" + ("octet-stream" if is_bytes else "json"), "Content-Length": len(body)}
        self.close_connection = self.close_connection or reply.cut
        self.send_response(reply.status)
        for name, value in (base | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if not reply.trickles:
            self.wfile.write(out)
            return
        for byte in out:
            self.wfile.write(bytes([byte]))
            time.sleep(0.05)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet; /_stats is the log."""
