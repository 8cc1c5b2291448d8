"""One child process, in a session of its own."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from hub.processes import descendants, marks
from hub.processes.descendants import Launch
from hub.runtime.timing import at_most

LINE_LIMIT = 64 << 20  # agents print single JSON events of many megabytes
KILL_AFTER = 2.0


def signal_group(group: int, number: int) -> bool:
    """Whether the group still had a member."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):  # macOS answers EPERM for a group of zombies
        return False
    return True


class _Output:
    """A pipe whose stream ends when the child exits, even if a grandchild still holds the other end."""

    def __init__(self) -> None:
        self.stream = asyncio.StreamReader(limit=LINE_LIMIT)
        self._source, self.sink = os.pipe()
        self._ended = False
        self._closed = False
        os.set_blocking(self._source, False)
        asyncio.get_running_loop().add_reader(self._source, self._read)

    def _read(self) -> bool:
        try:
            data = os.read(self._source, 1 << 16)
        except BlockingIOError:
            return False
        if not data:
            asyncio.get_running_loop().remove_reader(self._source)
            os.close(self._source)
            self._closed = True
        elif not self._ended:  # afterwards it is read and dropped, so that a server left running gets no SIGPIPE
            self.stream.feed_data(data)
        return bool(data)

    def end(self) -> None:
        for _ in range(16):  # a pipe holds 1 MiB at most; more than that is a grandchild's
            if self._closed or not self._read():
                break
        self._ended = True
        self.stream.feed_eof()


class Child:
    """Read `stdout` and `stderr` both, or what they carry piles up in memory."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        mark: str,
        out: _Output,
        err: _Output,
        stdin: asyncio.StreamWriter | None,
    ) -> None:
        self.launch = Launch(mark, process.pid, time.time())
        self._stopping: asyncio.Task[None] | None = None
        self.pid = process.pid
        self.stdout = out.stream
        self.stderr = err.stream
        self._stdin = stdin
        self.exited = asyncio.create_task(self._reap(process, (out, err)))

    @property
    def stdin(self) -> asyncio.StreamWriter:
        assert self._stdin, "started without a pipe"
        return self._stdin

    async def _reap(self, process: asyncio.subprocess.Process, outputs: Sequence[_Output]) -> int:
        code = await process.wait()
        for output in outputs:
            output.end()
        if self._stdin and not self._stdin.is_closing():
            self._stdin.transport.abort()
        return code if code >= 0 else 128 - code  # as a shell reports a signal

    async def wait(self) -> int:
        return await asyncio.shield(self.exited)

    async def stop(self) -> None:
        """End it and all its descendants: politely, then for certain. Cancelling the caller doesn't cancel that."""
        if not self._stopping:
            self._stopping = asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        try:
            found = await asyncio.to_thread(descendants.terminate, self.launch)  # while they still have their parents
            self._signal_own_group(signal.SIGTERM)
            self._signal_own_group(signal.SIGCONT)
            async with at_most(KILL_AFTER):
                await self.wait()
            await asyncio.to_thread(descendants.kill, [self.launch], found)
        finally:
            self._signal_own_group(signal.SIGKILL)
        await self.wait()

    def _signal_own_group(self, number: int) -> None:
        if self.exited.done():
            with contextlib.suppress(ProcessLookupError):
                os.getpgid(self.pid)
                return  # its pid has passed to another process
        signal_group(self.pid, number)


async def spawn(argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: Path | bool, mark: str) -> Child:
    """`stdin` is a file to read, True for a pipe, or False for nothing."""
    out = _Output()
    err = _Output()
    writer = None
    with contextlib.ExitStack() as ours:
        ours.callback(os.close, out.sink)
        ours.callback(os.close, err.sink)
        if stdin is True:
            source, sink = os.pipe()
            writer = await _writer(sink)
        else:
            source = os.open(stdin or os.devnull, os.O_RDONLY)
        ours.callback(os.close, source)
        ours.enter_context(marks.handed_down(mark))
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=cwd, env=env, stdin=source, stdout=out.sink, stderr=err.sink, start_new_session=True
        )
    return Child(process, mark, out, err, writer)


async def _writer(descriptor: int) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    pipe = os.fdopen(descriptor, "wb", buffering=0)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), pipe
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)
