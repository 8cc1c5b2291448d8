"""The private socket that the CLI talks to: `POST /<call>` with a JSON object, answered by a JSON object a line."""

import contextlib
import json
import os
import socket
from collections.abc import AsyncIterator, Iterator

from aiohttp import web

from hub.api.http import HANDLING, SHUTDOWN_SECONDS, refusal
from hub.engine.hub import Hub
from hub.runtime.errors import NotFound
from hub.runtime.sizes import TEXT_LIMIT
from hub.workspace.files import Json, storing
from hub.workspace.paths import SOCKET, Workspace


@contextlib.contextmanager
def listening(workspace: Workspace) -> Iterator[socket.socket]:
    """Call it with the lock held and before any thread runs. Clients queue on it until the hub is ready."""
    path = workspace.home / SOCKET
    with socket.socket(socket.AF_UNIX) as listener:
        with storing(path), contextlib.chdir(workspace.home):  # a socket's path may be 108 bytes at most
            path.unlink(missing_ok=True)
            listener.bind(SOCKET)
            os.chmod(SOCKET, 0o600)
        listener.listen(1024)
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _line(value: Json) -> bytes:
    return json.dumps(value).encode() + b"\n"


@contextlib.asynccontextmanager
async def serving(hub: Hub, listener: socket.socket) -> AsyncIterator[None]:
    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        try:
            name = request.path[1:]
            call = next((call for call in hub.hooks.calls if call.name == name), None)
            if not call:
                raise NotFound(f'The hub does not offer "{name}". `clawmini status` shows what failed to start.')
            async for value in call.handler(await request.clone(client_max_size=8 * TEXT_LIMIT).json()):
                await response.write(_line(value))
            await response.write(_line({"done": True}))
        except ConnectionError:
            pass  # the CLI has gone
        except Exception as error:  # noqa: BLE001 - the CLI is told of any failure
            await response.write(_line({"failed": refusal(error)[1]}))
        return response

    runner = web.ServerRunner(web.Server(handle, **HANDLING), shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=1024).start()
    try:
        yield
    finally:
        await runner.cleanup()
