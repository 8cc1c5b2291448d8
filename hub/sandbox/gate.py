"""A sandbox's only way to the network: the hub serves the sockets that `inside.py` makes in there."""

import asyncio
import contextlib
import logging
import os
import socket
import sys
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from functools import partial
from pathlib import Path

from hub.sandbox.hosts import Policy, is_loopback
from hub.sandbox.outbound import connect, connected
from hub.sandbox.proxy import ProxyClient
from hub.sandbox.relay import ready, relay
from hub.workspace.files import storing

INSIDE = Path(__file__).with_name("inside.py")
CONNECTIONS = 200  # at once, for each listening socket. More wait their turn
_MOST_SOCKETS = 253  # that Linux passes in one message

log = logging.getLogger(__name__)
Endpoint = tuple[str, int]


def loopback_forwards(policy: Policy) -> dict[Endpoint, Endpoint]:
    """Each loopback port that the owner named has the same address inside, so a client needs no proxy for it."""
    forwards = {}
    for host in policy.named:
        if not (host.port and is_loopback(host.name)):
            continue
        host.require_usable()
        addresses = {"localhost": ["127.0.0.1", "::1"], "0.0.0.0": ["127.0.0.1"], "::": ["::1"]}
        for address in addresses.get(host.name, [host.name]):
            forwards[address, host.port] = (host.name, host.port)
    return forwards


class Gate:
    """For one sandbox. `env` names the owner's own proxy, and `ports` are those that the agent serves."""

    def __init__(
        self,
        folder: Path,
        policy: Policy,
        forwards: Mapping[Endpoint, Endpoint],
        ports: Sequence[int],
        env: Mapping[str, str],
    ) -> None:
        self._path = folder / f"gate-{uuid.uuid4().hex}"
        self._policy = policy
        self._forwards = forwards
        self._ports = ports
        self._env = env
        self._tasks: set[asyncio.Task[None]] = set()
        self._asking_inside = asyncio.Lock()

    def command(self, argv: Sequence[str]) -> list[str]:
        """What the sandbox has to run in place of `argv`."""
        addresses = " ".join(f"{host}:{port}" for host, port in self._forwards)
        serves = "serves" if self._ports else ""
        return [os.path.realpath(sys.executable), "-IS", str(INSIDE), str(self._path), serves, addresses, *argv]

    def open(self) -> None:
        with storing(self._path), contextlib.ExitStack() as stack:
            folder = os.open(self._path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            path = f"/proc/self/fd/{folder}/{self._path.name}"  # a socket's path has 107 bytes at most
            door = socket.create_server(path, family=socket.AF_UNIX)
        self._spawn(self._take_over(door), door)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        with contextlib.suppress(OSError):
            self._path.unlink()

    def _spawn(self, work: Coroutine[None, None, None], sock: socket.socket) -> asyncio.Task[None]:
        """The socket is closed when the work ends."""

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            sock.close()
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, OSError):
                log.error("A connection of the sandbox failed", exc_info=error)

        sock.setblocking(False)
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(finish)
        return task

    async def _take_over(self, door: socket.socket) -> None:
        """Only the first caller is heard, which comes before any of the agent's code has run."""
        inside = await _accept(door)
        door.close()
        with inside:
            self._path.unlink()
            listeners = await _receive(inside)
            self._listen(listeners[0], self._serve_proxy)
            for listener in listeners[1:]:
                target = self._forwards[listener.getsockname()[:2]]
                self._listen(listener, partial(_forward, partial(connect, *target)))
            if self._ports:
                await asyncio.gather(*(self._publish(inside, port) for port in self._ports))

    async def _publish(self, inside: socket.socket, port: int) -> None:
        """Another of the agent's sandboxes may hold the port, and then this one gets it afterwards."""
        while True:
            try:
                listener = socket.create_server(("127.0.0.1", port))
            except OSError:
                await asyncio.sleep(1)
            else:
                await self._listen(listener, partial(_forward, partial(self._connect_inside, inside, port)))

    def _listen(self, listener: socket.socket, serve: Callable[[socket.socket], Awaitable[None]]) -> asyncio.Task[None]:
        free = asyncio.Semaphore(CONNECTIONS)

        async def serve_one(client: socket.socket) -> None:
            try:
                await serve(client)
            finally:
                free.release()

        async def accept_all() -> None:
            while await free.acquire():
                try:
                    client = await _accept(listener)
                except OSError:  # as when the hub has run out of descriptors
                    free.release()
                    await asyncio.sleep(1)
                else:
                    self._spawn(serve_one(client), client)

        return self._spawn(accept_all(), listener)

    async def _serve_proxy(self, client: socket.socket) -> None:
        await ProxyClient(client, self._policy, self._env).serve()

    async def _connect_inside(self, inside: socket.socket, port: int) -> socket.socket:
        """A server that listens on `localhost` may have taken either address."""

        async def attempt(family: int, address: str) -> socket.socket:
            async with self._asking_inside:
                inside.send(bytes([family]))
                sockets = await _receive(inside)
            return await connected(sockets[0], address, port)

        try:
            return await attempt(socket.AF_INET, "127.0.0.1")
        except ConnectionRefusedError:
            return await attempt(socket.AF_INET6, "::1")


async def _forward(open_server: Callable[[], Awaitable[socket.socket]], client: socket.socket) -> None:
    with await open_server() as server:
        await relay(client, server)


async def _accept(listener: socket.socket) -> socket.socket:
    await ready(listener)
    client = listener.accept()[0]
    client.setblocking(False)
    return client


async def _receive(inside: socket.socket) -> list[socket.socket]:
    await ready(inside)
    descriptors = socket.recv_fds(inside, 1, _MOST_SOCKETS)[1]
    if not descriptors:
        raise ConnectionError("the sandbox has ended")
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return [socket.socket(fileno=descriptor) for descriptor in descriptors]
