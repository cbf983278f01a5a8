"""Keeps other sites' pages away from a server on loopback."""

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


class SameSiteOnly:
    """Refuses a foreign Host, which is how DNS rebinding shows, and anything that another site's page sends.

    Any port will do in the Host, so that an SSH tunnel works. A link from another site may still open a page.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_ours(Headers(scope=scope), scope.get("method")):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = "This server answers only its own pages, at 127.0.0.1 or localhost."
            await PlainTextResponse(refusal, 403)(scope, receive, send)


def _is_ours(headers: Headers, method: str | None) -> bool:
    host = headers.get("host", "")
    name, _, port = host.rpartition(":")
    follows_a_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    return (
        (name if port.isdecimal() else host) in _LOOPBACK
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and (headers.get("sec-fetch-site", "none") in ("none", "same-origin") or follows_a_link)
    )
