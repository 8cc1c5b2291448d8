"""Moves bytes between two sockets, inside the kernel."""

import asyncio
import contextlib
import fcntl
import os
import socket
import sys

CHUNK = 1 << 20


async def ready(sock: socket.socket, *, to_write: bool = False) -> None:
    loop = asyncio.get_running_loop()
    event = asyncio.Event()
    watch = loop.add_writer if to_write else loop.add_reader
    unwatch = loop.remove_writer if to_write else loop.remove_reader
    watch(sock, event.set)
    try:
        await event.wait()
    finally:
        unwatch(sock)


async def relay(one: socket.socket, other: socket.socket) -> None:
    """Until both directions have ended, or one breaks."""
    with contextlib.suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as group:
            group.create_task(pump(one, other))
            group.create_task(pump(other, one))


async def pump(source: socket.socket, sink: socket.socket) -> None:
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while True:
        await ready(source)
        with contextlib.suppress(BlockingIOError):
            if not await _move(source, sink):
                break
    sink.shutdown(socket.SHUT_WR)


async def _move(source: socket.socket, sink: socket.socket) -> int:
    """The pipe lasts for one chunk, so that an idle connection holds no more than its sockets."""
    assert sys.platform == "linux"
    reader, writer = os.pipe()
    try:
        with contextlib.suppress(PermissionError):  # the user's pipes are over their limit
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, CHUNK)
        size = os.splice(source.fileno(), writer, CHUNK, flags=os.SPLICE_F_NONBLOCK)
        left = size
        while left:
            try:
                left -= os.splice(reader, sink.fileno(), left, flags=os.SPLICE_F_NONBLOCK)
            except BlockingIOError:
                await ready(sink, to_write=True)
        return size
    finally:
        os.close(reader)
        os.close(writer)
