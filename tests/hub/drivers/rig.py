"""Plays the engine's and the owner's part for one driver, on a real CLI or on a recording of it."""

import asyncio
import json
import os
import shlex
import socket
import sys
from pathlib import Path

from aiohttp import web

from hub.drivers.confinement import require_enforceable
from hub.drivers.contract import Decision, Part, Passage, Prompt, SessionStarted, Setup, Text, Tool, ToolEnded
from hub.drivers.registry import driver_named
from hub.processes.launcher import Launcher
from hub.workspace.agents import Agent, overlay
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse
from hub.workspace.sessions import Session
from hub.workspace.settings import AgentSettings
from tests.emulators.events import until
from tests.hub.drivers.clis import INSTALLED, REPOSITORY

INSTRUCTIONS = "You are talking to a phone."


class Owner:
    """A listener. It answers with `allow` and `choice`; with `allow` None it never answers."""

    def __init__(self, allow=False, choice=None, reason="", verdicts=()):
        self.allow, self.choice = allow, choice
        self.reason = reason  # for a refusal
        self.verdicts = list(verdicts)  # one for each plan
        self.plans = []
        self.delay = 0  # seconds before each answer
        self.events = []
        self.permissions = []
        self.questions = []
        self.read_before_request = []  # the passages that had come when the last request did

    def emit(self, event):
        self.events.append(event)

    async def permit(self, request):
        self.permissions.append(request)
        self.read_before_request = self.passages
        await asyncio.sleep(self.delay)
        return await asyncio.Future() if self.allow is None else Decision(self.allow, self.reason)

    async def review(self, proposal):
        self.plans.append(proposal)
        return self.verdicts.pop(0)

    def last(self, kind):
        return [event for event in self.events if isinstance(event, kind)][-1]

    async def ask(self, question):
        self.questions.append(question)
        self.read_before_request = self.passages
        await asyncio.sleep(self.delay)
        return self.choice

    @property
    def text(self):
        return "".join(event.delta for event in self.events if isinstance(event, Text))

    @property
    def passages(self):
        return [event.text for event in self.events if isinstance(event, Passage)]

    @property
    def tools(self):
        return [event.title for event in self.events if isinstance(event, Tool)]

    @property
    def tool_ends(self):
        """What came of each tool call, in the order in which they began."""
        ends = {event.id: event for event in self.events if isinstance(event, ToolEnded)}
        return [ends.get(event.id) for event in self.events if isinstance(event, Tool)]

    async def sees_text(self):
        await until(lambda: self.text, timeout=120)


class Taping(Launcher):
    """Puts `tape.py` before each process that has a pipe for stdin. With no mode, the CLI is run directly."""

    def __init__(self, ledger, mode, stem, names):
        super().__init__(ledger)
        self.mode, self.stem, self.names, self.started = mode, stem, names, 0

    async def start(self, argv, cwd, env=None, stdin=False):
        if stdin is True:
            self.started += 1
            if self.mode:
                tape = [self.mode, f"{self.stem}.{self.started}.tape", json.dumps(self.names)]
                argv = [sys.executable, "-I", "-S", str(Path(__file__).with_name("tape.py")), *tape, *argv]
        return await super().start(argv, cwd, env, stdin)


class Rig:
    """`live` is false on a recording, where no file changes and `model` hears nothing."""

    def __init__(self, cli, root, model, mode, stem):
        self.cli, self.root, self.model, self.live = cli, root, model, mode != "play"
        self.workspace, self.home = Workspace(root / "workspace"), root / "home"
        self.directory = self.workspace.root  # as for the default agent, `.clawmini` is inside it
        self.workspace.run.mkdir(parents=True)
        self.session = self.conversation = None
        self.api_calls = []  # the bodies that `clawmini-lite` sent
        names = {
            "/ROOT": root,
            "-ROOT": str(root).replace("/", "-"),
            "ROOT-NAME": root.name,
            "/CLIS": INSTALLED,
            "/REPOSITORY": REPOSITORY,
        }
        names |= {"/PYTHON": sys.base_prefix, "http://MODEL": model.url}
        names['"serverName":"HOST"'] = f'"serverName":"{socket.gethostname()}"'
        names = {name: str(value) for name, value in names.items() if value != "/usr"}
        self.launcher = Taping(self.workspace.run / "children", mode, stem, names)

    async def __aenter__(self):
        async def record(request):
            self.api_calls.append(await request.text())
            return web.json_response({})

        self._api = web.ServerRunner(web.Server(record), shutdown_timeout=0.1)
        await self._api.setup()
        await web.SockSite(self._api, socket.create_server(("127.0.0.1", 0))).start()
        lite = self.workspace.run / "bin/clawmini-lite"
        lite.parent.mkdir()
        lite.with_suffix(".py").write_bytes((REPOSITORY / "lite/clawmini_lite.py").read_bytes())
        python = os.path.realpath(sys.executable)
        lite.write_text(f'#!/bin/sh\nexec {shlex.join([python, "-I", "-S", f"{lite}.py"])} "$@"\n')
        lite.chmod(0o755)
        self.env = {"PATH": f"{lite.parent}:{os.environ['PATH']}", "CLAW_LITE_FILES": str(self.directory)}
        self.env |= {"CLAW_API_URL": f"http://127.0.0.1:{self._api.addresses[0][1]}", "CLAW_API_TOKEN": "dummy-token"}
        self.launcher.names["http://API"] = self.env["CLAW_API_URL"]
        return self

    async def __aexit__(self, *_):
        await self.close()
        await self.launcher.end_all()
        await self._api.cleanup()

    async def open(self, setup=None, **settings):
        """Starts a process, in place of any other, with these agent settings. `setup` replaces fields of `Setup`."""
        await self.close()
        merged = overlay(self.cli.template, self.cli.settings | settings)
        agent = Agent("me", parse(AgentSettings, merged), self.directory)
        driver = driver_named(agent.settings.driver)
        traits = driver.traits(agent.settings)
        require_enforceable(agent, traits)
        scratch = self.workspace.run / f"scratch-{self.launcher.started}"
        scratch.mkdir(exist_ok=True)
        fields = {"workspace": self.workspace, "chat_id": "default", "session_id": "default", "agent": agent}
        fields |= {"traits": traits, "session": self.session, "env": agent.settings.env | self.env}
        fields |= {"instructions": INSTRUCTIONS, "scratch": scratch, "launcher": self.launcher}
        self.conversation = await driver.open(Setup(**fields | (setup or {})))

    async def turn(self, *parts, owner=None, images=()):
        """A turn on the warm process, or on a new one. A plain string is what the owner typed."""
        if not self.conversation:
            await self.open()
        owner = owner or Owner()
        prompt = Prompt(
            tuple(Part(part, typed=True) if isinstance(part, str) else part for part in parts), tuple(images)
        )
        result = await self.conversation.run(prompt, owner)
        assert "CLAWMINI_TEST_RECORD" not in result.stderr, result.stderr  # the driver strayed from the recording
        known = self.session.to_json() if self.session else {}
        for event in owner.events:
            if isinstance(event, SessionStarted):
                known["env"] = {"SESSION_ID": event.id}
        if known:
            self.session = parse(Session, known | ({"totals": result.totals} if result.totals else {}))
        return result

    async def close(self):
        if self.conversation:
            await self.conversation.close()
        self.conversation = None
