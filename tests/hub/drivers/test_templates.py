"""The shell templates, on stand-ins for their CLIs. aider's prints what version 0.86.2 prints."""

import json

import pytest

from hub.drivers import shell
from hub.workspace.schema import parse
from hub.workspace.settings import AgentSettings
from tests import needs

AIDER = r"""#!/bin/sh
message=$(cat)
printf '\nAider v0.86.2\nMain model: %s with diff edit format\nGit repo: none\nRepo-map: disabled\n\n' "$2"
case $message in
  /*|!*) echo "Ran a command."; exit ;;
  *refuse) echo "The API provider is not able to authenticate you. Check your API key."; exit ;;
  *write) touch made 2>&1 ;;
esac
printf '%s\nTokens: 2.4k sent, 3 received. Cost: $0.0060 message, $0.0060 session.\n' "$message"
"""
CLAURST = """#!/bin/sh
message=$(cat)
case $message in *write) touch made 2>&1 ;; esac
echo "$message"
"""
both = pytest.mark.parametrize("name", ["aider", "claurst"])


@pytest.fixture
def add(hub):
    def add(name, **settings):
        (hub.bin / name).write_text({"aider": AIDER, "claurst": CLAURST}[name])
        (hub.bin / name).chmod(0o755)
        hub.cli("agents", "add", "me", "-t", name)
        hub.configure("agents/me/settings.json", **settings)
        hub.start()

    return add


@both
@needs.sandbox
def test_the_conversation_is_replayed_and_the_directory_is_writable(hub, add, name):
    add(name)
    first = hub.send("!quince", agent="me")["content"]
    assert first.strip().endswith("!quince")
    assert "Repo-map" not in first
    assert "quince" in hub.send("write")["content"]
    assert [path.name for path in (hub.root / "me").iterdir()] == ["made"]


@needs.sandbox
def test_aider_fails_although_it_exits_with_zero(hub, add):
    add("aider")
    failed = hub.send("refuse", agent="me")
    assert (failed["exitCode"], "Check your API key" in failed["stderr"]) == (1, True)


@both
@pytest.mark.parametrize("access", ["read-only", "search-only"])
@needs.sandbox
def test_less_than_full_access_gets_a_read_only_sandbox(hub, add, name, access):
    add(name, access=access, sandbox=False)
    assert "Read-only file system" in hub.send("write", agent="me")["content"]


@pytest.mark.parametrize("name", ["aider", "claurst", "pi"])
def test_a_cli_that_cannot_ask_is_refused_outside_the_sandbox(hub, name):
    hub.cli("agents", "add", "me", "-t", name)
    hub.configure("agents/me/settings.json", sandbox=False)
    hub.start()
    assert "without asking" in json.dumps(hub.send("hello", agent="me"))


@pytest.mark.parametrize("commands", [{"new": "a"}, {"new": "a", "append": "b"}])
def test_a_shell_agent_remembers_only_with_a_command_that_appends(commands):
    traits = shell.driver.traits(parse(AgentSettings, {"commands": commands}))
    assert traits.remembers == ("append" in commands)
