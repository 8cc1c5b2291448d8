"""Moves bytes between two sockets, inside the kernel."""

import asyncio
import contextlib
import fcntl
import os
import socket
import sys

CHUNK = 1 << 17  # each step of every other chat waits for one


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
    with contextlib.suppress(EOFError):
        while True:
            await ready(source)
            await _move_waiting(source, sink)
    sink.shutdown(socket.SHUT_WR)


async def _move_waiting(source: socket.socket, sink: socket.socket) -> None:
    """The pipe lasts while data keeps coming, so that an idle connection holds no more than its sockets."""
    assert sys.platform == "linux"
    reader, writer = os.pipe()
    try:
        with contextlib.suppress(PermissionError):  # the user's pipes are over their limit
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, CHUNK)
        with contextlib.suppress(BlockingIOError):
            while size := os.splice(source.fileno(), writer, CHUNK, flags=os.SPLICE_F_NONBLOCK):
                await _drain(reader, sink, size)
                await asyncio.sleep(0)  # the rest of the hub goes on during a download
            raise EOFError
    finally:
        os.close(reader)
        os.close(writer)


async def _drain(pipe: int, sink: socket.socket, size: int) -> None:
    assert sys.platform == "linux"
    while size:
        try:
            size -= os.splice(pipe, sink.fileno(), size, flags=os.SPLICE_F_NONBLOCK)
        except BlockingIOError:
            await ready(sink, to_write=True)
