"""What the warm drivers share: a child that speaks JSON lines, and outlives its turns."""

import asyncio
import json
import re
import shlex
import signal
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from hub.drivers.confinement import confined
from hub.drivers.contract import Failure, Next, RunResult, Setup
from hub.processes.capture import Capture
from hub.processes.child import LINE_LIMIT, Child, signal_group
from hub.processes.launcher import ProgramMissing
from hub.runtime.errors import ClawError
from hub.workspace.files import Json


class Died(Exception):
    """The process ended while it was being read. `Wire.died` says how."""


class Wire:
    def __init__(self, child: Child, argv: Sequence[str]) -> None:
        self.child = child
        self.program = argv[0]
        self.command = shlex.join(argv)
        self.on_stderr: Callable[[bytes], None] = lambda _: None
        self.on_other_line: Callable[[bytes], None] = lambda _: None  # on stdout, and not JSON
        self._stderr = Capture(watch=lambda data: self.on_stderr(data))
        self._draining = asyncio.create_task(self._stderr.fill(child.stderr))
        self._answering: dict[object, asyncio.Task[Json]] = {}
        self._fault: BaseException | None = None
        self._stopping: asyncio.Task[None] | None = None

    @classmethod
    async def start(cls, setup: Setup, argv: Sequence[str], env: Mapping[str, str] | None = None) -> Self:
        """`env` holds the driver's own variables, which win over the agent's."""
        try:
            with ExitStack() as stack:
                command = stack.enter_context(await confined(setup, argv, {**setup.env, **(env or {})}))
                child = await setup.launcher.start(command.argv, setup.agent.directory, command.env, stdin=True)
                gate = stack.pop_all()
                child.exited.add_done_callback(lambda _: gate.close())
        except ProgramMissing as error:
            hint = f" Install it with `{setup.traits.install}`." if setup.traits.install else ""
            raise ProgramMissing(f"{error}{hint}") from error
        return cls(child, argv)

    @property
    def alive(self) -> bool:
        return not self.child.exited.done()

    @property
    def stderr(self) -> str:
        """The last few lines, without colour codes."""
        return re.sub(r"\x1b\[[0-9;]*m", "", self._stderr.tail).strip()

    def send(self, message: Json) -> None:
        """A dead process is not an error here: `receive` reports it."""
        if not self.child.stdin.is_closing():
            self.child.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json:
        """The next object. Other lines, such as a wrapper's banner, are passed over."""
        while line := await self._line():
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self.on_other_line(line)
                continue
            if isinstance(message, dict):
                return message
        raise self._fault or Died

    async def _line(self) -> bytes:
        try:
            return await self.child.stdout.readline()
        except ValueError as error:
            raise ClawError(
                f"`{self.program}` printed a line of over {LINE_LIMIT >> 20} MiB and was stopped."
            ) from error

    @property
    def open_requests(self) -> list[object]:
        """The ids of the CLI's requests that are still to be answered."""
        return list(self._answering)

    def answer(self, request_id: object, reply: Coroutine[Any, Any, Json]) -> None:
        """Sends `reply` when it is ready. Reading goes on meanwhile, since the owner may take minutes."""

        def send(task: asyncio.Task[Json]) -> None:
            if self._answering.get(request_id) is not task:
                return
            del self._answering[request_id]
            if task.cancelled():
                return
            if task.exception():  # the CLI would wait for ever, so `receive` raises this
                self._fault = task.exception()
                self._stopping = asyncio.create_task(self.close())
            else:
                self.send(task.result())

        self._answering[request_id] = asyncio.create_task(reply)
        self._answering[request_id].add_done_callback(send)

    def withdraw(self, request_id: object) -> None:
        if request_id in self._answering:
            self._answering.pop(request_id).cancel()

    async def died(self) -> RunResult:
        """The result of a turn that raised `Died`. The session is kept."""
        await self.close()
        code = await self.child.wait()
        failure = Failure(Next.RETRY, f"`{self.program}` ended with exit code {code} before it answered.")
        return RunResult(failure=failure, command=self.command, exit_code=code or 1, stderr=self.stderr)

    def suspend(self, suspended: bool) -> None:
        if self.alive:
            signal_group(self.child.pid, signal.SIGSTOP if suspended else signal.SIGCONT)

    async def close(self) -> None:
        self.suspend(False)  # a stopped process does not act on SIGTERM
        await self.child.stop()
        await asyncio.wait([self._draining])
