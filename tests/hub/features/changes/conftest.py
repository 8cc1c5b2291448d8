import subprocess

import pytest


class Project:
    """The workspace's root, where the agent runs each message as a shell command."""

    def __init__(self, hub):
        self.hub = hub
        self.root = hub.root
        hub.env |= {
            f"GIT_{who}_{what}": "a@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        hub.agent('eval "$CLAW_CLI_MESSAGE"; echo done')

    def owner(self, command):
        """Run a command at the desk."""
        done = subprocess.run(command, shell=True, cwd=self.root, env=self.hub.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, command):
        self.owner(f"git init -qb main && echo .clawmini >> .git/info/exclude && {command}")
        self.owner("git add -A && git commit -qm first")

    def say(self, text, **options):
        return self.hub.send(text, **options)["content"]

    def press(self, record, label):
        [command] = [button["command"] for button in record["buttons"] if button["label"] == label]
        return self.hub.send(command)

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return (self.root / name).exists()


@pytest.fixture
def project(hub):
    made = Project(hub)
    hub.start()
    return made
