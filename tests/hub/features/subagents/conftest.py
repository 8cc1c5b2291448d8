"""Every agent here runs its message as a script, so a test says what parent and child do. Reports are only noted."""

import json
import shlex

import pytest

from tests.harness import until

SCRIPTED = (
    'case "$CLAW_CLI_MESSAGE" in "[Sub-agent"*) echo "heard: $CLAW_CLI_MESSAGE";; *) . "$CLAW_MESSAGE_FILE";; esac'
)
# A driver that stands for a real CLI: it counts turns, has a cost, and asks before a script that starts with `: ask`.
DRIVER = """
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hub.drivers.contract import Failure, Next, Permission, RunResult, Traits, Usage
from hub.drivers.shell import ShellConversation

class Conversation(ShellConversation):
    async def run(self, prompt, listener):
        text = prompt.parts[-1].text
        if text.startswith(": ask") and not await listener.permit(Permission("Bash", text, "")):
            return RunResult("denied")
        if text.startswith(": quota"):
            in_an_hour = datetime.now(UTC) + timedelta(hours=1)
            return RunResult(failure=Failure(Next.WAIT_FOR_QUOTA, "Out of quota.", resets_at=in_an_hour))
        settings = self._setup.agent.settings
        self._env |= {"TURNS": str(settings.max_turns), "ACCESS": settings.access, "APPROVALS": settings.approvals}
        result = await super().run(replace(prompt, parts=prompt.parts[-1:]), listener)
        return replace(result, usage=Usage(cost_usd=float(settings.env.get("COST", 0))))

class Driver:
    def traits(self, settings):
        everything = frozenset({"full", "read-only", "search-only"})
        honours, program = frozenset({"model", "max_turns"}), settings.env.get("CLI", "")
        return Traits(honours=honours, enforces=everything, reports_cost=True, program=program)

    async def open(self, setup):
        return Conversation(setup)

driver = Driver()
"""


class Team:
    def __init__(self, hub):
        self.hub = hub

    def cli_agent(self, name=None, **keys):
        self.hub.agent(SCRIPTED, name, driver="pretend", **keys)

    def shell_agent(self, name=None, **keys):
        self.hub.agent(SCRIPTED, name, **keys)

    def spawn(self, script, *flags):
        return shlex.join(["clawmini-lite", "subagents", "spawn", *flags, script])

    def run(self, script, **options):
        """What the script printed."""
        result = self.hub.send(script, **options)
        assert result["outcome"] == "answered", result
        return result["content"].strip()

    def refusal(self, script, **options):
        result = self.hub.send(script, **options)
        assert result["outcome"] == "failed", result
        return result["stderr"] or result["error"]

    def listing(self):
        return json.loads(self.run("clawmini-lite subagents list"))

    def gate(self, name):
        """A script that says it has started, and then waits for `release`."""
        path = shlex.quote(str(self.hub.root / name))
        return f"echo $$ >> {path}.pid; until [ -e {path}.go ]; do sleep 0.05; done"

    def started(self, name):
        file = self.hub.root / f"{name}.pid"
        return until(lambda: file.exists() and file.read_text().split(), f"{name} to start")

    def release(self, name):
        (self.hub.root / f"{name}.go").touch()

    def reports(self, count=0):
        """The results that came as messages, once there are this many and nothing is at work or waits."""
        until(lambda: len(self._reports()) >= count and "Stop" not in str(self.hub.send("/tasks").get("buttons")))
        self.run("true")
        return self._reports()

    def _reports(self):
        return [r for r in self.hub.records(role="user") if r["origin"].startswith("subagent:")]


@pytest.fixture
def team(hub, tmp_path):
    package = tmp_path / "plugins/pretend-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: pretend\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[clawmini.drivers]\npretend = pretend:driver\n")
    (package.parent / "pretend.py").write_text(DRIVER)
    hub.env["PYTHONPATH"] = str(package.parent)
    hub.agent(SCRIPTED)
    return Team(hub.start())
