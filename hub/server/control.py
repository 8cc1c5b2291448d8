"""The private socket that the CLI talks to: `POST /<call>` with a JSON object, answered by a JSON object a line."""

import contextlib
import json
import os
import socket
from collections.abc import AsyncIterator

from aiohttp import web

from hub.api.http import HANDLING, SHUTDOWN_SECONDS, refusal
from hub.api.hub import Hub
from hub.runtime.errors import NotFound
from hub.runtime.sizes import TEXT_LIMIT
from hub.workspace.files import Json, storing
from hub.workspace.paths import SOCKET, Workspace

BACKLOG = 1024


class ControlSocket:
    """Make it with the lock held. Clients queue on it until the hub is ready."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.home / SOCKET
        self._runner: web.ServerRunner | None = None
        self._bind()

    def _bind(self) -> None:
        with contextlib.ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            with storing(self._path), contextlib.chdir(self._path.parent):  # a socket's path may be 108 bytes at most
                self._path.unlink(missing_ok=True)
                listener.bind(SOCKET)
                os.chmod(SOCKET, 0o600)
                self._identity = os.stat(SOCKET)
            listener.listen(BACKLOG)
            on_failure.pop_all()
        self._listener = listener

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(self._identity, self._path.stat())
        except OSError:
            return False

    async def accept(self, runner: web.ServerRunner) -> None:
        self._runner = runner
        await web.SockSite(runner, self._listener, backlog=BACKLOG).start()

    async def restore(self) -> None:
        """Listen anew if the socket's file was deleted. Calls that are under way go on."""
        if self.is_in_place():
            return
        self._bind()
        if self._runner and self._runner.sites:  # it has none once it has stopped
            await self.accept(self._runner)

    def close(self) -> None:
        if self.is_in_place():
            self._path.unlink()
        self._listener.close()


def _line(value: Json) -> bytes:
    return json.dumps(value).encode() + b"\n"


@contextlib.asynccontextmanager
async def serving(hub: Hub, listener: ControlSocket) -> AsyncIterator[None]:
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
    await listener.accept(runner)
    try:
        yield
    finally:
        await runner.cleanup()
