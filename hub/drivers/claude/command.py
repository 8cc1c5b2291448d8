"""The command line that holds Claude Code to an agent's limits."""

import json
import re
from pathlib import Path

from hub.drivers.confinement import is_sandboxed, shows_clawmini
from hub.drivers.contract import Setup
from hub.drivers.lite import SERVER, has_lite, lite_server
from hub.drivers.own_sandbox import OwnSandbox, own_sandbox
from hub.workspace.files import Json

EDITORS = ("Edit", "Write", "NotebookEdit")
_SEARCH = ("Glob", "Grep", "AskUserQuestion", "TodoWrite")
_TOOLS = {"search-only": _SEARCH, "read-only": (*_SEARCH, "Read", "WebFetch", "WebSearch")}
# Most of these start work that the owner can't see or stop. The last two change its directory.
_UNFIT = (
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "Workflow", "SendMessage", "ListAgents"),
    *("EnterWorktree", "ExitWorktree"),
)
_LITE = "clawmini-lite:*"
ENVIRONMENT = {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "CLAUDE_CODE_ENABLE_TASKS": "0"}  # TodoWrite gives whole lists
_PROTOCOL = (
    *("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    *("--include-partial-messages", "--permission-prompt-tool=stdio", "--permission-mode=manual"),
    "--system-prompt-snapshot=off",  # or a resumed session would keep its first prompt
)


def command(setup: Setup) -> list[str]:
    """This reads the disk, so call it in a thread."""
    settings = setup.agent.settings
    options = {"model": settings.model, "max-turns": settings.max_turns, "resume": setup.resumed_id}
    options["effort"] = settings.effort
    argv = [*(settings.program or ["claude"]), *_PROTOCOL]
    argv += [f"--{name}={value}" for name, value in options.items() if value]
    if not setup.tools or settings.access != "full":
        argv += [f"--tools={','.join(_TOOLS[settings.access] if setup.tools else ())}", "--strict-mcp-config"]
        if has_lite(setup):  # there is no shell to run it in
            lite = lite_server(setup) | {"alwaysLoad": True}
            argv.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: lite}})}")
    else:  # naming these two turns them on, for searches that need no approval, and for planning
        argv.append("--allowedTools=Grep(./**),Glob(./**)")
    sandbox = own_sandbox(setup)
    overrides: Json = {"permissions": _rules(setup, sandbox), "sandbox": _sandbox(setup, sandbox)}
    overrides["plansDirectory"] = ""  # the default, where the driver expects a plan
    return [*argv, f"--settings={json.dumps(overrides)}"]


def _rules(setup: Setup, sandbox: OwnSandbox | None) -> dict[str, list[str]]:
    """Deny beats ask, and ask beats allow, so no rule in the user's own settings lets an edit past the driver."""
    closed = [f"{_pattern(setup.workspace.home)}/**", "**/.clawmini/**"]
    if sandbox:
        closed += [_pattern(path) + ("/**" if path.is_dir() else "") for path in sandbox.credentials]
    hidden = [f"{tool}({pattern})" for tool in ("Read", "Edit") for pattern in closed]
    # In its own directory it runs `grep -r` or `cat .*/*` unasked, whatever its file tools are denied.
    # A command in its sandbox is exempt from this rule, so there it holds only if that sandbox is missing.
    asked = [*EDITORS, "Bash"] if sandbox or shows_clawmini(setup) else [*EDITORS]
    return {"deny": [*hidden, *_UNFIT], "ask": asked, "allow": [f"Bash({_LITE})", f"mcp__{SERVER}"]}


def _pattern(path: Path) -> str:
    return "/" + re.sub(r"[][*?()\\]", r"\\\g<0>", str(path))


def _sandbox(setup: Setup, sandbox: OwnSandbox | None) -> Json:
    if is_sandboxed(setup.agent, setup.traits):  # inside the hub's, it could only get in the way
        return {"enabled": False}
    if not sandbox:
        return {"autoAllowBashIfSandboxed": False}
    files = {
        "allowWrite": sandbox.writable,
        "denyWrite": sandbox.read_only,
        "denyRead": [setup.workspace.home, *sandbox.credentials],
    }
    return {
        "enabled": True,
        "autoAllowBashIfSandboxed": True,
        "excludedCommands": [_LITE],  # it has to reach the hub
        "filesystem": {name: list(map(str, paths)) for name, paths in files.items()},
    }
