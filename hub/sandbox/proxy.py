"""The HTTP proxy that a sandbox's programs are pointed at. One connection carries one request, or one tunnel."""

import asyncio
import contextlib
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

import h11

from hub.runtime.errors import ClawError
from hub.sandbox.hosts import Host, Policy, Refused, authority, is_host
from hub.sandbox.outbound import Proxy, connect
from hub.sandbox.relay import pump, relay

_NOT_PASSED_ON = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"upgrade")


class ProxyClient:
    def __init__(self, client: socket.socket, policy: Policy, env: Mapping[str, str]) -> None:
        self._client = client
        self._policy = policy
        self._env = env  # names the owner's own proxy
        self._parser = h11.Connection(h11.SERVER)
        self._loop = asyncio.get_running_loop()

    async def serve(self) -> None:
        try:
            request = await self._next_event()
            if isinstance(request, h11.Request):
                await self._answer(request)
        except Refused as refusal:
            await self._fail(403, str(refusal))
        except (h11.ProtocolError, ClawError, ValueError):
            await self._fail(400, "The sandbox's gate takes CONNECT HOST:PORT, or a request for an http:// URL.")

    async def _answer(self, request: h11.Request) -> None:
        target = request.target.decode("ascii")
        tunnel = request.method == b"CONNECT"
        wanted = Host.parse(target)
        if not (wanted.port and is_host(wanted.name) and (tunnel or target.startswith("http://"))):
            raise ValueError(target)
        reach = await self._policy.admit(wanted.name, wanted.port)
        proxy = Proxy.named_in(self._env, "https" if tunnel else "http", wanted.name, wanted.port)
        try:
            if proxy:
                server = await proxy.connect(wanted.name, wanted.port, reach, tunnel=tunnel)
            else:
                server = await connect(wanted.name, wanted.port, reach)
        except OSError as error:
            await self._fail(502, f"Can't connect to {authority(wanted.name, wanted.port)}: {error!s:.200}")
            return
        with server:
            if tunnel:
                await self._loop.sock_sendall(self._client, b"HTTP/1.1 200 OK\r\n\r\n")
                await self._loop.sock_sendall(server, self._parser.trailing_data[0])
                await relay(self._client, server)
            else:
                await self._pass_on(_rewritten(request, wanted.name, wanted.port, proxy), server)

    async def _pass_on(self, request: h11.Request, server: socket.socket) -> None:
        sending = asyncio.create_task(self._send(request, server))
        try:
            await pump(server, self._client)
        finally:
            sending.cancel()
            await asyncio.wait([sending])

    async def _send(self, request: h11.Request, server: socket.socket) -> None:
        """Only this request. A second one could name another host, which the owner's proxy would obey."""
        writer = h11.Connection(h11.CLIENT)
        event: object = request
        with contextlib.suppress(OSError, h11.ProtocolError):
            while isinstance(event, h11.Request | h11.Data):
                await self._loop.sock_sendall(server, writer.send(event) or b"")
                event = await self._next_event()
            await self._loop.sock_sendall(server, writer.send(h11.EndOfMessage()) or b"")
            await self._loop.sock_recv(self._client, 1)
        with contextlib.suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)  # the client has left, or has gone on to another request

    async def _next_event(self) -> object:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            self._parser.receive_data(await self._loop.sock_recv(self._client, 1 << 18))
        return event

    async def _fail(self, status: int, text: str) -> None:
        """The text is the reason phrase too, which is all that most programs show of a refused tunnel."""
        line = " ".join(text.split()).encode("ascii", "replace")
        head = b"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nConnection: close\r\n" % (status, line)
        await self._loop.sock_sendall(self._client, head + b"Content-Length: %d\r\n\r\n%s\n" % (len(line) + 1, line))


def _rewritten(request: h11.Request, host: str, port: int, proxy: Proxy | None) -> h11.Request:
    """Names the host that was checked, however the client spelled it."""
    url = urlsplit(request.target)
    name = authority(host, port).removesuffix(":80").encode()
    target = (url.path or b"/") + (b"?" + url.query if url.query else b"")
    headers = [(b"Host", name), (b"Connection", b"close")]
    headers += [header for header in request.headers.raw_items() if header[0].lower() not in _NOT_PASSED_ON]
    if proxy and not proxy.is_socks:
        target = b"http://" + name + target
        headers += proxy.headers
    return h11.Request(method=request.method, target=target, headers=headers)
