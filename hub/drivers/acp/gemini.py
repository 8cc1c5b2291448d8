"""Gemini CLI. Its plan mode does not hold, so its limits are a policy file."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hub.drivers.acp.profile import Profile, briefing
from hub.drivers.confinement import shows_clawmini
from hub.drivers.contract import Failure, Next, Setup, Traits
from hub.drivers.diagnosis import diagnose
from hub.drivers.lite import SERVER
from hub.drivers.translation import variable
from hub.runtime.errors import ClawError
from hub.workspace.files import Json

_SEARCH = ["grep_search", "glob", "list_directory"]
_TOOLS = {"read-only": [*_SEARCH, "read_file"], "search-only": _SEARCH}
# Leaving plan mode turns approvals off. The others can't say which files they want, or can't ask at all.
_NEVER = ["enter_plan_mode", "exit_plan_mode", "ask_user", "invoke_agent", "read_many_files"]
_SYSTEM_POLICIES = ("/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies")
_OWN_BACKOFF = 15  # seconds. One such retry is waited for; a longer wait is the server's word


class Gemini(Profile):
    takes_system_prompt = True
    marks_responses = True
    forgets_interrupted = True
    login_prompt = b"visit the following URL to authorize"
    own_files = ("~/.gemini/tmp/*", "~/.gemini/skills/*")

    @property
    def traits(self) -> Traits:
        return replace(
            super().traits,
            honours=super().traits.honours - {"effort"},
            enforces=frozenset({"full", "read-only", "search-only"}),
            announces_tools=True,
            state=(f"{variable(self.settings, 'GEMINI_CLI_HOME', '~')}/.gemini",),
            install="npm install -g @google/gemini-cli",
            resume=("gemini", "--resume"),
        )

    @property
    def login(self) -> str:
        return (
            "It needs an API key, since Google refuses personal logins. Create one at "
            "https://aistudio.google.com/apikey. Run `gemini` in a terminal on the hub's machine, enter /auth, choose "
            '"Use Gemini API Key", and paste it.'
        )

    def command(self, setup: Setup) -> tuple[list[str], dict[str, str]]:
        policy = setup.scratch_file("policy.toml", "".join(map(_toml, _rules(setup))))
        setup.scratch_file("GEMINI.md", briefing(setup))
        # The admin tier leaves the owner's own policies loaded, but is ignored where the system has some.
        managed = any(any(Path(folder).glob("*.toml")) for folder in _SYSTEM_POLICIES)
        argv = [*self.settings.program, "--skip-trust", "--approval-mode", "default"]
        # These options split their value at commas, and the workspace's own path may have one.
        argv += ["--policy" if managed else "--admin-policy", _listable(policy, setup)]
        argv += ["--include-directories", _listable(setup.scratch, setup)]
        if not setup.tools or self.settings.access != "full":  # over ACP, a rule for one server does not match
            argv += ["--allowed-mcp-server-names", SERVER]
        if self.settings.wrapper:  # it would start with no limits if a container hid the policy
            argv = ["sh", "-c", ': < "$0" && exec "$@"', str(policy), *argv]
        # It would start a second Node, only to raise its heap limit, and log in with a browser that nobody sees.
        return argv, {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"}

    def is_lite_tool(self, name: str, meta: Json) -> bool:
        match meta:
            case {"gemini-cli": {"mcp": {"server_name": str(server)}}}:
                return server == SERVER
        return False

    def rate_limit(self, *, thought: str = "", log: str = "") -> Failure | None:
        retry = re.fullmatch(r"\[Retry (\d+)/\d+\] (.*)\. Retrying in (\d+)s\.\.\.", thought, re.S)
        if not retry:
            return None
        failure = diagnose(self.program, retry[2], self.login)
        delay = int(retry[3])
        if failure.next is not Next.WAIT_FOR_QUOTA:
            return None
        if delay > _OWN_BACKOFF and not failure.resets_at:
            return replace(failure, resets_at=datetime.now(UTC) + timedelta(seconds=delay))
        return failure if delay > _OWN_BACKOFF or retry[1] != "1" else None


def _listable(path: Path, setup: Setup) -> str:
    inside = setup.agent.directory.resolve()
    name = str(path) if "," not in str(path) else os.path.relpath(path, inside)
    if "," in name:
        raise ClawError(f"Gemini CLI can't read its limits from a path with a comma in it ({path}). Rename the folder.")
    return name


def _rules(setup: Setup) -> Iterator[Json]:
    if not setup.tools:
        # It would send an empty list, which Google's API refuses. This one only labels the conversation.
        yield {"toolName": "update_topic", "decision": "allow", "priority": 999}
        yield {"toolName": "*", "decision": "deny", "priority": 990}
        return
    tools = _TOOLS.get(setup.agent.settings.access)
    if tools:
        yield {"toolName": "*", "decision": "deny", "priority": 900}
        yield {"toolName": [*_SEARCH, "mcp_*"], "decision": "allow", "priority": 910}
    # The hub answers most of these itself, once it knows where the path leads.
    asked = [name for name in ("read_file", "write_file", "replace") if not tools or name in tools]
    if asked:
        yield {"toolName": asked, "decision": "ask_user", "priority": 910}
    yield {"toolName": _NEVER, "decision": "deny", "priority": 990}
    yield {"toolName": _SEARCH, "argsPattern": r'(?i)"dir_path":"[^"]*\.clawmini', "decision": "deny", "priority": 990}
    if shows_clawmini(setup):
        if not tools:  # a rule with a pattern ends its habit of running `cat` or `grep` unasked
            yield {"toolName": "run_shell_command", "argsPattern": ".", "decision": "ask_user", "priority": 910}
        # A search says nothing of its path when it asks, so the rule has to be here.
        root = json.dumps(f"{setup.agent.directory.resolve()}/", ensure_ascii=False)[1:-1]
        folder = rf'\x00"dir_path":"(\Q{root}\E|\./)?[^./"\\~$%\s][^"]*"'
        yield {"toolName": "grep_search", "argsPattern": ".", "decision": "deny", "priority": 920}
        yield {"toolName": "grep_search", "argsPattern": folder, "decision": "allow", "priority": 930}
        yield {"toolName": "grep_search", "argsPattern": r'"dir_path":"[^"]*\.\.', "decision": "deny", "priority": 940}


def _toml(rule: Json) -> str:
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items())
