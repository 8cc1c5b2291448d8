"""A real hub with one adapter, which talks to an emulator through its real client library."""

import asyncio
import contextlib
import itertools
import json
import sys
from pathlib import Path

from tests.emulators.events import until

OWNER, STRANGER = 4242, 666
REPEAT = "(possible repeat)"
# Notes each run in `runs`. A message that starts with "wait" then waits until the file `go` exists.
AGENT = """printf '%s\\n' "$CLAW_CLI_MESSAGE" >> runs
case "$CLAW_CLI_MESSAGE" in wait*) until [ -e go ]; do sleep 0.05; done;; esac
printf 'got %s' "$(cat "$CLAW_MESSAGE_FILE")"
"""


class Bot:
    """`app` is the emulator, and `hub` the harness."""

    def __init__(self, hub, app):
        self.hub, self.app = hub, app
        self.config, self.state = (f"adapters/{app.name}/{name}.json" for name in ("config", "state"))
        self._marks, self._timers = itertools.count(), {}
        hub.write(self.config, app.config(OWNER) | {"debounceMs": 0})
        hub.configure(startupReport="off", snapshots=False)  # or each answer would end with what `runs` gained
        hub.agent(AGENT)

    def configure(self, **keys):
        self.hub.configure(self.config, **keys)

    def hurry(self, **timers):
        """Shorten waits that a test would only sit through. `hurried.py` lists them."""
        self._timers |= timers

    async def start(self, connected=True, prefix=()):
        self.app.ready.clear()
        if self._timers:
            prefix = (*prefix, sys.executable, "-P", Path(__file__).with_name("hurried.py"), json.dumps(self._timers))
        await asyncio.to_thread(self.hub.start, prefix)
        if connected:
            await until(self.app.ready.is_set, explain=lambda: self.hub.log)

    async def stop(self):
        await asyncio.to_thread(self.hub.stop)

    async def call(self, name, **body):
        return await asyncio.to_thread(self.hub.call, name, **body)

    async def problem(self, part="", of=""):
        """Wait until `status` shows a problem that holds `part`."""
        async with asyncio.timeout(30):
            while not (found := [p for name, p in await self.problems() if part in p and of in name]):
                await asyncio.sleep(0.05)
        return found[0]

    async def problems(self):
        return [
            (each["name"], each["problem"]) for each in (await self.call("status"))["connections"] if each["problem"]
        ]

    def lacks(self, what):
        """Whether the service has no such thing: "silence" (no notification), "silent files" or "typing"."""
        return what in getattr(self.app, "lacks", ())

    def dm(self, text, **options):
        return self.app.dm(OWNER, text, **options)

    async def ask(self, text, expected=None, **options):
        """Send a DM. Gives the first new message that holds `expected`, or else the agent's answer."""
        before, wanted = len(self.app.events), expected or f"got {text}"
        self.dm(text, **options)
        return await self.heard(wanted, before)

    async def heard(self, part, since=0):
        return await until(
            lambda: next((e for e in self.app.events[since:] if e.kind == "send" and part in e.text), None),
            explain=lambda: f"{part!r} never came, only {self.texts}\n{self.hub.log}",
        )

    async def quiet(self):
        """Order is kept, so once a new message is answered, all before it has been handled and sent."""
        await self.ask(f"mark {next(self._marks)}")

    def press(self, event, label, user=OWNER):
        self.app.press(user, event.message_id, event.buttons[label])

    def release(self):
        (self.hub.root / "go").touch()

    async def running(self, text):
        await until(lambda: text in self.runs)

    async def stored(self, text, chat="default"):
        return await until(lambda: self.hub.records(chat, role="user", content=text))

    @property
    def runs(self):
        """Each line that the agent was given, but for those of `quiet`."""
        with contextlib.suppress(FileNotFoundError):
            return [line for line in (self.hub.root / "runs").read_text().splitlines() if not line.startswith("mark ")]
        return []

    @property
    def messages(self):
        """What the bot sent, but for progress and the answers of `quiet`."""
        return [e for e in self.app.of_kind("send") if "Stop" not in e.buttons and "got mark " not in e.text]

    @property
    def texts(self):
        return [event.text for event in self.messages]

    def count(self, part):
        return sum(part in text for text in self.texts)


def paragraphs(count, size):
    """A text of `count` paragraphs, each of about `size` characters and told apart by its first word."""
    return "\n\n".join(f"part{number} " + "word " * (size // 5) + "end" for number in range(count))
