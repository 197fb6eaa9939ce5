"""`serve`."""

import ipaddress
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from uneven.api.classifier import Classifier
from uneven.api.fingerprints import with_fingerprint
from uneven.serving import limits
from uneven.serving.app import app_for
from uneven.serving.connections import WithDeadlines
from uneven.support.console import errors_only, log
from uneven.support.errors import UnevenError, system_refusal

TOKEN_VARIABLE = "UNEVEN_TOKEN"


def serve(
    model: Classifier | str | os.PathLike[str], *, host: str = "127.0.0.1", port: int = 8000, device: str = "auto"
) -> None:
    """Answer `POST /predict` until the process is told to stop. It then finishes the requests that it has accepted.

    If the environment has `UNEVEN_TOKEN`, each request must bring it as a bearer token. The port 0 takes any free one.

    >>> uneven.serve("my-model", port=80000)
    Traceback (most recent call last):
    uneven.support.errors.UnevenError: --port must be from 0 to 65535, not 80000.
    """
    if not 0 <= port < 2**16:
        raise UnevenError(f"--port must be from 0 to 65535, not {port}.")
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    name = "uneven" if isinstance(model, Classifier) else Path(model).resolve().name
    served, fingerprint = with_fingerprint(model, device)
    # Label Studio asks again only for the tasks that have no suggestion of this version.
    app = app_for(served, f"{name}-{fingerprint}", token)
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if token is None and not ipaddress.ip_address(address).is_loopback:
            log.warning("Anyone who can reach %s can use the model. To ask for a token, set %s.", host, TOKEN_VARIABLE)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        log.info("Serving on %s, with the API's description at %s/docs", url, url)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            http=WithDeadlines,
            timeout_graceful_shutdown=limits.SECONDS_TO_WAIT,
            workers=1,  # whatever WEB_CONCURRENCY says
            limit_concurrency=limits.CONNECTIONS + 1,  # it counts the new connection too
        )
        with errors_only(), _ending_quietly_on_sigterm():
            uvicorn.Server(config).run([listener])


@contextmanager
def _ending_quietly_on_sigterm() -> Iterator[None]:
    """Once uvicorn has finished its requests it raises the signal again, which would kill the process."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = (system_refusal(error) or "").partition(" (")[0]
        raise UnevenError(f"Cannot listen on {host}, port {port}: {reason}. Change --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer would wait 40 ms for an ACK
    return listener
