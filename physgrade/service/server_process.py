"""The child process of `own_server`. Its argument is the descriptor of a listening socket."""

import socket
import sys

from physgrade.service.lifeline import end_with_parent
from physgrade.service.session import without_garbage_collection


def main() -> None:
    end_with_parent()
    with without_garbage_collection():
        import uvicorn
        from prefect.server.api.server import create_app

        from physgrade.service.guard import SameSiteOnly

        app = SameSiteOnly(create_app(final=True))
    config = uvicorn.Config(app, log_level="warning", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
