"""Connects to a host for a sandbox: directly, or through the owner's own proxy."""

import asyncio
import base64
import ipaddress
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult, unquote, urlsplit

from hub.sandbox.hosts import Reach, address_in, authority, is_loopback, not_public, reach_of

CONNECT_SECONDS = 10  # for each of a host's addresses
_HEAD_LIMIT = 16384


@dataclass(frozen=True)
class Proxy:
    url: SplitResult

    @classmethod
    def named_in(cls, env: Mapping[str, str], scheme: str, host: str, port: int) -> Self | None:
        """The one that the usual variables choose for this host."""
        lowered = {name.lower(): value for name, value in sorted(env.items())}
        url = lowered.get(f"{scheme}_proxy") or lowered.get("all_proxy")
        exempt = lowered.get("no_proxy", "").lower().replace(",", " ").split()
        if not url or is_loopback(host) or any(_exempts(entry, host, port) for entry in exempt):
            return None
        return cls(urlsplit(url if "://" in url else f"http://{url}"))

    @property
    def is_socks(self) -> bool:
        return self.url.scheme in ("socks", "socks5", "socks5h")

    @property
    def login(self) -> tuple[bytes, bytes]:
        return unquote(self.url.username or "").encode(), unquote(self.url.password or "").encode()

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        if not self.url.username:
            return []
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(b":".join(self.login)))]

    async def connect(self, host: str, port: int, reach: Reach, *, tunnel: bool) -> socket.socket:
        """The proxy is given the name, which it may be alone in knowing. One known here to be private is refused."""
        if not (self.is_socks or self.url.scheme == "http"):
            raise OSError("the owner's proxy must be an http:// or a socks5:// one")
        try:
            addresses = await _resolve(host, port)
        except socket.gaierror:
            addresses = []
        if any(_is_beyond(address, reach) for address in addresses):
            raise not_public(host, port)
        sock = await connect(self.url.hostname or "", self.url.port or (1080 if self.is_socks else 80))
        try:
            async with asyncio.timeout(3 * CONNECT_SECONDS):
                if self.is_socks:
                    await self._open_socks(sock, host, port)
                elif tunnel:
                    await self._open_tunnel(sock, host, port)
        except BaseException:
            sock.close()
            raise
        return sock

    async def _open_tunnel(self, sock: socket.socket, host: str, port: int) -> None:
        target = authority(host, port).encode()
        lines = [b"CONNECT %s HTTP/1.1" % target, b"Host: " + target, *map(b": ".join, self.headers)]
        await asyncio.get_running_loop().sock_sendall(sock, b"\r\n".join([*lines, b"", b""]))
        head = b""
        while not head.endswith(b"\r\n\r\n") and len(head) < _HEAD_LIMIT:
            head += await _read(sock, 1)  # what follows the head is the host's
        status = head.partition(b" ")[2][:3].decode(errors="replace")
        if status != "200":
            raise OSError(f"the owner's proxy answered {status}")

    async def _open_socks(self, sock: socket.socket, host: str, port: int) -> None:
        """RFC 1928, with the password of RFC 1929."""

        async def exchange(request: bytes, expected: int) -> None:
            await asyncio.get_running_loop().sock_sendall(sock, request)
            if (await _read(sock, 2))[1] != expected:
                raise OSError("the owner's proxy refused")

        method = 2 if self.url.username else 0
        await exchange(bytes([5, 1, method]), method)
        if self.url.username:
            await exchange(b"\1" + b"".join(map(_counted, self.login)), 0)
        await exchange(b"\5\1\0\3" + _counted(host.encode()) + port.to_bytes(2), 0)
        kind = (await _read(sock, 2))[1]
        size = {1: 4, 4: 16}.get(kind) or (await _read(sock, 1))[0]
        await _read(sock, size + 2)


async def connect(host: str, port: int, reach: Reach = Reach.LOCAL) -> socket.socket:
    """The name is looked up once, so the address that is checked is the one that is connected to."""
    failure: Exception = not_public(host, port)
    for address in await _resolve(host, port):
        if _is_beyond(address, reach):
            continue
        try:
            return await connected(socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET), address, port)
        except OSError as error:
            failure = error
    raise failure


async def connected(sock: socket.socket, address: str, port: int) -> socket.socket:
    """The socket is closed if it can't connect."""
    try:
        sock.setblocking(False)
        async with asyncio.timeout(CONNECT_SECONDS):
            await asyncio.get_running_loop().sock_connect(sock, (address, port))
    except BaseException:
        sock.close()
        raise
    return sock


async def _resolve(host: str, port: int) -> list[str]:
    if address_in(host):
        return [host]
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


def _is_beyond(address: str, reach: Reach) -> bool:
    return reach < Reach.LOCAL and reach_of(ipaddress.ip_address(address)) > reach


def _exempts(entry: str, host: str, port: int) -> bool:
    address = address_in(host)
    if address and "/" in entry:
        return address in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{port}").lstrip("*.")
    return entry == "*" or host == name or host.endswith(f".{name}")


def _counted(data: bytes) -> bytes:
    return bytes([len(data)]) + data


async def _read(sock: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        more = await asyncio.get_running_loop().sock_recv(sock, size - len(data))
        if not more:
            raise OSError("the owner's proxy closed the connection")
        data += more
    return data
