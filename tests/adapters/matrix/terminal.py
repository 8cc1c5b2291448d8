"""`clawmini pair matrix`, on a terminal."""

import asyncio
import os
import pty
from contextlib import asynccontextmanager, suppress

from tests.emulators.events import until


class Terminal:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._answered = 0
        self.shown = ""

    def read(self):
        with suppress(OSError):  # nothing is there, or the program has ended
            self.shown += os.read(self._descriptor, 1 << 16).decode(errors="replace")
        return self.shown[self._answered :]

    async def shows(self, text):
        await until(lambda: text in self.read(), explain=lambda: f"{text!r} never came, only {self.shown}")

    async def answer(self, question, text):
        await self.shows(question)
        self._answered = len(self.shown)
        os.write(self._descriptor, f"{text}\n".encode())


@asynccontextmanager
async def pairing(hub):
    """At the end of the block, it has to succeed."""
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    process = await asyncio.create_subprocess_exec(hub.program, "pair", "matrix", cwd=hub.root, env=hub.env, **options)
    terminal = Terminal(ours)
    try:
        yield terminal
        await terminal.shows("Paired: ")
        assert await process.wait() == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        os.close(ours)
        os.close(theirs)
