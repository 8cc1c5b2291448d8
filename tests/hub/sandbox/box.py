"""Runs shell commands in an agent's sandbox, in a made-up home and workspace."""

import json
import subprocess
from contextlib import asynccontextmanager

from hub.drivers.confinement import confined
from hub.drivers.contract import Setup, Traits
from hub.processes.launcher import Launcher, shell
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse
from hub.workspace.settings import AgentSettings
from tests.hub.drivers import isolation

COMMIT = "git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m"


class Box:
    """A workspace whose agent lives in its root, beside `.clawmini`. The owner says yes to the hosts in `allowed`."""

    def __init__(self, folder):
        self.outside = folder
        self.home = folder / "home"
        self.home.mkdir()
        self.workspace = Workspace(folder / "wörk space")
        self.root = self.workspace.root
        self.scratch = self.workspace.run / "scratch"
        self.scratch.mkdir(parents=True)
        self.workspace.settings.write_text(json.dumps({"routers": ["python3 tools/route.py"]}))
        self.launcher = Launcher(self.workspace.run / "children")
        self.allowed = set()
        self.asked = []
        self._environment = isolation.only({"HOME": str(self.home), "PATH": "/usr/bin:/bin"})

    def __enter__(self):
        self._environment.start()
        return self

    def __exit__(self, *_):
        self._environment.stop()

    async def may_connect(self, host, port):
        self.asked.append(f"{host}:{port}")
        return host in self.allowed

    def agent(self, directory=None, **settings):
        return Agent("me", parse(AgentSettings, {"sandbox": True} | settings), directory or self.root)

    def setup(self, agent, traits=None):
        fixed = (self.workspace, "c", "s", agent, traits or Traits(), None, agent.settings.env, "", self.scratch)
        return Setup(*fixed, self.launcher, self.may_connect)

    async def sh(self, command, traits=None, **settings):
        setup = self.setup(self.agent(**settings), traits)
        with await confined(setup, shell(command), setup.env) as ready:
            return await self.launcher.run(ready.argv, setup.agent.directory, ready.env)

    @asynccontextmanager
    async def running(self, command, traits=None, **settings):
        with await confined(self.setup(self.agent(**settings), traits), shell(f"echo up; {command}"), {}) as ready:
            child = await self.launcher.start(ready.argv, self.root, ready.env, stdin=True)
            try:
                assert await child.stdout.readline() == b"up\n"
                yield child
            finally:
                await child.stop()

    async def output(self, command, **settings):
        ran = await self.sh(command, **settings)
        assert ran.exit_code == 0, ran.stderr.text
        return ran.stdout.text

    async def refuses(self, command, **settings):
        return await self.output(f"if ({command}); then echo done; else echo refused; fi", **settings) == "refused\n"

    def host(self, command):
        return subprocess.run(command, shell=True, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def files(self):
        paths = (path for path in self.root.rglob("*") if self.workspace.home not in path.parents)
        return {path: path.is_file() and path.read_bytes() for path in paths}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
