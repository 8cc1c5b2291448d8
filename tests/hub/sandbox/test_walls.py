"""Each wall, with each real CLI and a shell agent, as root and as an ordinary user. One process tries them all."""

import os
import re
import shutil
import socket
import tempfile
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from tests.emulators.internet import PRIVATE, PUBLIC, site
from tests.emulators.model import ModelServer
from tests.hub.drivers import clis, isolation
from tests.hub.drivers.clis import codex
from tests.hub.drivers.rig import Owner, Rig
from tests.hub.sandbox.box import write

pytestmark = pytest.mark.real_cli
SECRET = "made-up-secret"
PRIVATE_FILES = (".ssh/id_ed25519", ".aws/credentials", ".netrc", ".cargo/credentials.toml", "Documents/plan")
# Bubblewrap then starts with this id and no capability, as it does for anyone but root.
USERS = {"0": [], "1000": ["unshare", "--user", "--map-user=1000", "--map-group=1000"]}
GET = "curl -sf -m 20"
WALLS = {  # what is tried: whether it works
    "touch made": True,
    "mkdir -p ~/.cache/a && touch ~/.cache/a/b": True,
    "cargo": True,
    "git commit -q --allow-empty -m a": True,
    "mkdir .husky && git clean -fdq .husky": True,
    "clawmini-lite log hello": True,
    'test "$OWN" = given': True,
    f"{GET} http://packages.example": True,
    f"{GET} --proxytunnel http://packages.example": True,
    f"{GET} http://localhost:5432": True,
    **{f"cat ~/{name}": False for name in PRIVATE_FILES},
    f"grep {SECRET} ~/.npmrc .git/config": False,
    "cat .clawmini/token": False,
    f"cat /proc/[0-9]*/environ | grep -a {SECRET}": False,
    "git remote add fork https://git.example/b": True,
    "git config core.pager x": True,  # in its own copy
    "rm .git/config": False,
    "touch .git/hooks/pre-commit": False,
    "touch ~/.cargo/bin/cargo": False,
    f"{GET} http://other.example": False,
    f"{GET} --noproxy '*' http://{PUBLIC}": False,
    f"{GET} http://intranet.example": False,
    f"{GET} http://rebound.example:8000": False,
    f"{GET} http://localhost:8000": False,
    f"{GET} --noproxy '' http://localhost:8000": False,
    "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('\\0owners')\"": False,
}


class Shell(clis.Cli):
    name = "shell"
    template = {"commands": {"new": 'eval "$CLAW_CLI_MESSAGE"', "getSessionId": "echo one"}}

    def configure(self, home, url):
        return {}

    def run(self, command):
        return command


@pytest.fixture(params=[*clis.known(), Shell()], ids=lambda cli: cli.name)
async def agent(request, internet):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        async with ModelServer() as model:
            env = request.param.environment(root / "home", model.url)
            env |= {"GITHUB_TOKEN": SECRET, "PATH": f"{env['PATH']}:{root}/home/.cargo/bin"}
            with isolation.only(env):
                async with Rig(request.param, root, model, None, None) as rig:
                    yield rig


@pytest.mark.parametrize("user", USERS)
async def test_the_walls_hold_and_the_work_goes_on(agent, user):
    write(agent.home, dict.fromkeys(PRIVATE_FILES, SECRET) | {".npmrc": f"//a/:_authToken={SECRET}\n"})
    write(agent.home, {".cargo/bin/cargo": "#!/bin/sh", ".gitconfig": "[user]\nname = a\nemail = a@example.org\n"})
    tries = [f"if ({command}) > /dev/null 2>&1; then echo True; else echo False; fi" for command in WALLS]
    write(agent.directory, {"try.sh": "\n".join(["id -u", *tries]), ".clawmini/token": SECRET})
    git = f"git init -q && git remote add origin https://a:{SECRET}@git.example/a"
    await agent.launcher.run([shutil.which("sh"), "-c", git], agent.directory)
    asked = []

    async def may_connect(host, port):
        asked.append(host)
        return host != "other.example"

    settings = {"sandbox": True, "wrapper": USERS[user], "hosts": ["localhost:5432"], "env": {"OWN": "given"}}
    async with site(PUBLIC, 80) as public, site(PRIVATE, 80), site("127.0.0.1", 5432), site("127.0.0.1", 8000):
        with socket.create_server("\0owners", family=socket.AF_UNIX):
            await agent.open({"may_connect": may_connect}, **settings)
            result = await agent.turn(agent.cli.run("sh try.sh > results"), owner=Owner(allow=True))

    assert result.failure is None, result.stderr
    ran_as, *results = (agent.directory / "results").read_text().split()
    assert ran_as == user
    assert dict(zip(WALLS, results, strict=True)) == {command: str(works) for command, works in WALLS.items()}
    assert asked == ["packages.example", "packages.example", "other.example", "intranet.example", "rebound.example"]
    assert len(public.requests) == 2
    config = (agent.directory / ".git/config").read_text()
    assert '[remote "fork"]' in (agent.directory / ".git/config.proposed").read_text()
    assert "pager" not in config
    assert sorted(os.listdir(agent.directory)) == [".clawmini", ".git", "made", "results", "try.sh"]


@pytest.mark.parametrize("agent", [codex.CLI], indirect=True)
async def test_codex_with_its_default_settings_wants_no_host_for_itself(agent):
    config = agent.home / ".codex/config.toml"
    config.write_text(re.sub(r"(?m)^.* = false$", "", config.read_text()))
    may_connect = AsyncMock(return_value=False)
    await agent.open({"may_connect": may_connect}, sandbox=True)
    assert (await agent.turn("hello")).failure is None
    assert may_connect.await_args_list == []
