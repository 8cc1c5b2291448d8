"""A machine that `clawmini setup` has just set up, and its owner's phone. The CLIs are real, and the model scripted."""

import asyncio
import contextlib
import subprocess
import tempfile
from pathlib import Path

from tests.adapters.rig import OWNER
from tests.emulators.events import until
from tests.emulators.internet import made_up_hosts
from tests.emulators.model import ModelServer
from tests.emulators.telegram import FakeTelegram
from tests.harness import Hub
from tests.hub.drivers import isolation

PATIENCE = 90


class Phone:
    """It counts the owner's taps, and the messages that buzz."""

    def __init__(self, hub, app, model):
        self.hub = hub
        self.app = app
        self.model = model
        self.home = Path(hub.env["HOME"])
        self.taps = 0
        self._read = 0  # events before this one have been looked at
        self._typed = {}

    @property
    def notifications(self):
        return [event for event in self.app.of_kind("send") if not event.silent]

    def type(self, text):
        self._note(f"> {text}")
        return self.app.dm(OWNER, text)

    def tap(self, event, label):
        self._note(f"> [{label}]")
        self.taps += 1
        data = next(data for name, data in event.buttons.items() if label in name)
        self.app.press(OWNER, event.message_id, data)

    async def ask(self, text, expected):
        self.type(text)
        return await self.sees(expected)

    async def press(self, event, label, expected):
        self.tap(event, label)
        return await self.sees(expected)

    async def sees(self, part):
        """The first message that holds this, since the owner last did something. Progress does not count."""

        def found():
            new = (event for event in self.app.events[self._read :] if event.kind in ("send", "edit"))
            return next((event for event in new if part in event.text and list(event.buttons) != ["Stop"]), None)

        return await until(found, PATIENCE, lambda: f"{part!r} never came\n{self.hub.log[-3000:]}")

    def git(self, folder, *arguments):
        done = subprocess.run(["git", *arguments], cwd=folder, env=self.hub.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def repository(self, name, files):
        folder = self.home / "code" / name
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        self.git(folder, "init", "-q", "-b", "main")
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-qm", "Begin")
        return folder

    async def set_up(self, cli, *flags):
        config = self.app.config(OWNER)
        tokens = " ".join(value for key, value in config.items() if key.endswith("Token"))
        answers = ("--yes", "--agent", cli.name, "--bot", self.app.name, "--token", tokens)
        flags = ("--owner", config["authorizedUserId"], *flags)
        await asyncio.to_thread(self.hub.cli, "setup", *answers, *flags)
        await self.sees("Paired")

    def transcript(self):
        lines = []
        for number, event in enumerate([*self.app.events, None]):
            lines += self._typed.get(number, [])
            if event and event.kind in ("send", "edit", "reaction"):
                kind = "BUZZ" if event.kind == "send" and not event.silent else event.kind
                lines.append(f"{kind}: {event.text} {[*event.buttons, *event.files] or ''}")
        return "\n".join(lines)

    def _note(self, action):
        self._read = len(self.app.events)
        self._typed.setdefault(self._read, []).append(action)


@contextlib.asynccontextmanager
async def new_phone(*clis, emulator=FakeTelegram):
    """These CLIs are installed and logged in. The only network is loopback, with the names of `made_up_hosts`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, isolation.loopback_only():
        folder = Path(name).resolve()
        with made_up_hosts(folder), contextlib.closing(Hub(folder)) as hub:
            async with ModelServer() as model, emulator() as app:
                for cli in clis:
                    hub.env |= cli.environment(folder / "home", model.url)
                hub.env[f"CLAWMINI_{app.name.upper()}_API_BASE_URL"] = app.config(OWNER)["apiBaseUrl"]
                (folder / "home/.gitconfig").write_text("[user]\nname = Mara\nemail = mara@example.org\n")
                yield Phone(hub, app, model)
