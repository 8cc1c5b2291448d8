"""How every emulator listens, and the faults that both chat emulators can be told to have."""

import asyncio

from aiohttp import web

from tests.emulators.events import Event, Recorder
from tests.emulators.limits import RateLimits


async def listen(app):
    """Serve on a free loopback port. Gives the runner, to clean up, and `host:port`."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"127.0.0.1:{runner.addresses[0][1]}"


class Faulty(Recorder):
    def __init__(self):
        super().__init__()
        self.downloads_held = False  # downloads wait until this is cleared
        self.failing_downloads = 0
        self.limits = RateLimits()
        self._files = {}
        self._faults = []  # the platform's error, "drop", "hold before", "hold after", or None for no fault

    def pass_next(self, n=1):
        """The next `n` sends or edits succeed, before any fault that is asked for after this."""
        self._faults += [None] * n

    def drop_next(self, n=1):
        """The next `n` sends or edits take effect, but the connection is cut before the answer."""
        self._faults += ["drop"] * n

    def hold_next(self, after):
        """The next send or edit hangs until the client goes away, before or after it takes effect."""
        self._faults.append("hold after" if after else "hold before")

    async def _hang(self, what):
        self.events.append(Event("held", 0, 0, what, {}))
        await asyncio.Future()

    async def _download(self, file_id):
        self.events.append(Event("download", 0, 0, file_id, {}))
        if self.failing_downloads:
            self.failing_downloads -= 1
            raise web.HTTPBadGateway
        while self.downloads_held:
            await asyncio.sleep(0.01)
        return web.Response(body=self._files[file_id])
