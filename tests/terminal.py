"""`clawmini` in a real terminal."""

import contextlib
import fcntl
import os
import re
import subprocess
import termios

from tests.emulators.events import until
from tests.harness import CLAWMINI, PATIENCE


class Terminal:
    """Use it in `with`, inside an event loop. `screen` is all that was shown."""

    def __init__(self, hub, *args):
        self._keyboard, device = os.openpty()
        self._output, self._read = b"", 0
        self._process = subprocess.Popen(
            [CLAWMINI, *args],
            cwd=hub.root,
            env=hub.env | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), device),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)
        os.set_blocking(self._keyboard, False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)

    @property
    def screen(self):
        with contextlib.suppress(OSError):  # nothing more for now, or ever
            while data := os.read(self._keyboard, 65536):
                self._output += data
        return self._output.decode(errors="replace")

    async def expect(self, pattern):
        """The next match."""
        found = await until(lambda: re.compile(pattern).search(self.screen, self._read), PATIENCE, lambda: self.screen)
        self._read = found.end()
        return found

    async def answer(self, pattern, keys):
        await self.expect(pattern)
        os.write(self._keyboard, keys.encode())

    async def exit_code(self):
        await until(lambda: (self.screen, self._process.poll())[1] is not None, PATIENCE, lambda: self.screen)
        assert "Traceback" not in self.screen, self.screen
        return self._process.returncode
