"""What every HTTP server in the hub does alike: how it runs and stops, and what it says of an error."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from aiohttp.web_runner import BaseRunner

from hub.runtime.errors import ClawError
from hub.runtime.secrets import redact
from hub.runtime.tasks import explain

# A caller that hangs up cancels its handler, which is how a sub-agent learns that nobody waits any more.
HANDLING: dict[str, Any] = {"access_log": None, "handler_cancellation": True}
SHUTDOWN_SECONDS = 0.1  # streams never end by themselves


@asynccontextmanager
async def listen(runner: BaseRunner, host: str, port: int, name: str, remedy: str) -> AsyncIterator[tuple[str, int]]:
    """Serve for the length of the block. Gives the address that it got."""
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
            raise ClawError(f"{name} can't listen on {host}, port {port}: {cause}. {remedy}") from error
        yield runner.addresses[0][:2]
    finally:
        await runner.cleanup()


def reachable(host: str) -> str:
    """The name by which this machine reaches a server that listens there."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def refusal(error: Exception) -> tuple[int, str]:
    """The status and the words for the caller."""
    return error.status if isinstance(error, ClawError) else 500, redact(explain(error))
