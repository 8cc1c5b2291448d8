"""A proxy that speaks SOCKS5 and HTTP, and leads to one loopback server whatever address it is asked for."""

import asyncio
import base64
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

USER, PASSWORD = "me", "proxy-password"


@asynccontextmanager
async def proxy_to(url):
    """Gives `user:password@host:port`."""

    async def serve(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            first = await reader.readexactly(1)
            head = await (_socks(reader, writer) if first == b"\x05" else _http(first, reader, writer))
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
            far_writer.write(head)
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"{USER}:{PASSWORD}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()


async def _socks(reader, writer):
    async def counted():
        return await reader.readexactly((await reader.readexactly(1))[0])

    await counted()
    writer.write(b"\x05\x02")  # asks for a name and a password
    await reader.readexactly(1)
    if (await counted(), await counted()) != (USER.encode(), PASSWORD.encode()):
        raise ConnectionRefusedError
    writer.write(b"\x01\x00")
    is_name = (await reader.readexactly(4))[3] == 3  # the request to connect, to a name or an IPv4 address
    await (counted() if is_name else reader.readexactly(4))
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return b""


async def _http(first, reader, writer):
    head = first + await reader.readuntil(b"\r\n\r\n")
    if base64.b64encode(f"{USER}:{PASSWORD}".encode()) not in head:
        raise ConnectionRefusedError
    if not head.startswith(b"CONNECT"):
        return head
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return b""


async def _pipe(reader, writer):
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
    finally:
        writer.close()
