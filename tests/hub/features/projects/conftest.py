import subprocess
from pathlib import Path

import pytest


class Desk:
    """The owner's machine: repositories in `~/code`, and an agent that runs each message as a shell command."""

    def __init__(self, hub):
        self.hub = hub
        self.home = Path(hub.env["HOME"])
        self.code = self.home / "code"
        (self.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.org\n")
        hub.configure(projectRoots=["~/code"])
        hub.agent('sh "$CLAW_MESSAGE_FILE"')

    def repository(self, name):
        (self.code / name).mkdir(parents=True)
        self.sh("git init -qb main && echo one > file && git add . && git commit -qm first", name)
        return self.code / name

    def sh(self, script, name="api"):
        return subprocess.check_output(script, shell=True, cwd=self.code / name, env=self.hub.env, text=True).strip()

    def say(self, text, chat="default"):
        result = self.hub.send(text, chat=chat)
        assert result["outcome"] == "answered", result
        return result["content"].strip()

    def press(self, record, label, chat="default"):
        [command] = [button["command"] for button in record["buttons"] if label in button["label"]]
        return self.hub.send(command, chat=chat)


@pytest.fixture
def desk(hub):
    return Desk(hub)
