"""The command line that holds Claude Code to an agent's limits."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from hub.drivers.confinement import is_sandboxed, shows_clawmini
from hub.drivers.contract import Setup
from hub.drivers.lite import SERVER, has_lite, lite_server
from hub.drivers.own_sandbox import OwnSandbox, ignore_file, own_sandbox
from hub.workspace.files import Json

EDITORS = ("Edit", "Write", "NotebookEdit")
_SEARCH = ("Glob", "Grep", "AskUserQuestion", "TodoWrite")
_TOOLS = {"search-only": _SEARCH, "read-only": (*_SEARCH, "Read", "WebFetch", "WebSearch")}
# Most of these start work that the owner can't see or stop. The last two change its directory.
_UNFIT = (
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "Workflow", "SendMessage", "ListAgents"),
    *("EnterWorktree", "ExitWorktree"),
)
_LITE = "Bash(clawmini-lite:*)"
# On Linux its sandbox mounts a device over each of these that is missing, on which `git add -A` would fail.
_MASKED = (
    *(".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile", ".ripgreprc"),
    *(".vscode", ".zprofile", ".zshrc", ".claude"),
)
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
    is_confined = bool(sandbox) and _can_start_sandbox(setup)
    overrides: Json = {"permissions": _rules(setup, sandbox, is_confined)}
    overrides["sandbox"] = _sandbox(setup, sandbox) if sandbox and is_confined else _no_unasked_sandbox(setup)
    if is_confined and sys.platform == "linux":
        _hide_masks_from_git(setup, overrides)
    overrides["plansDirectory"] = ""  # the default, where the driver expects a plan
    return [*argv, f"--settings={json.dumps(overrides)}"]


def _hide_masks_from_git(setup: Setup, overrides: Json) -> None:
    missing = [f"/{name}" for name in _MASKED if not os.path.lexists(setup.agent.directory / name)]
    path = str(ignore_file(setup, [*missing, "**/.clawmini/run/"]))
    overrides["sandbox"]["filesystem"]["allowRead"].append(path)
    overrides["env"] = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": path}


def _rules(setup: Setup, sandbox: OwnSandbox | None, is_confined: bool) -> dict[str, list[str]]:
    """Deny beats ask, and ask beats allow, so no rule in the user's own settings lets an edit past the driver."""
    closed = [f"{_pattern(setup.workspace.home)}/**", "**/.clawmini/**"]
    if sandbox:
        closed += [_pattern(path) + ("/**" if path.is_dir() else "") for path in sandbox.credentials]
    hidden = [f"{tool}({pattern})" for tool in ("Read", "Edit") for pattern in closed]
    # In its own directory it runs `grep -r` or `cat .*/*` unasked, whatever its file tools are denied.
    asked = [*EDITORS]
    if is_confined:  # the driver lets it out, to reach the hub
        asked.append(_LITE)
    elif sandbox or shows_clawmini(setup):
        asked.append("Bash")
    return {"deny": [*hidden, *_UNFIT], "ask": asked, "allow": [_LITE, f"mcp__{SERVER}"]}


def _pattern(path: Path) -> str:
    return "/" + re.sub(r"[][*?()\\]", r"\\\g<0>", str(path))


def _can_start_sandbox(setup: Setup) -> bool:
    """On Linux it needs bubblewrap, user namespaces and socat. Behind a wrapper there is no telling."""
    if setup.agent.settings.wrapper:
        return False
    if sys.platform == "darwin":
        return True
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "socat", "-V"]
    search_path = setup.env.get("PATH", os.environ.get("PATH", ""))
    try:
        return not subprocess.run(trial, env={"PATH": search_path}, capture_output=True, timeout=30).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def confines_all(effective: Json) -> bool:
    """Whether these merged settings put every command in `_sandbox`, unless it asks to leave."""
    sandbox = effective.get("sandbox") or {}
    is_on = all(sandbox.get(name) for name in ("enabled", "failIfUnavailable", "autoAllowBashIfSandboxed"))
    return is_on and not sandbox.get("excludedCommands")


def _no_unasked_sandbox(setup: Setup) -> Json:
    """The user's own settings may turn it on. Inside the hub's, it could only get in the way."""
    return {"enabled": False} if is_sandboxed(setup.agent, setup.traits) else {"autoAllowBashIfSandboxed": False}


def _sandbox(setup: Setup, sandbox: OwnSandbox) -> Json:
    files = {
        "allowWrite": sandbox.writable,
        "denyWrite": sandbox.read_only,
        "denyRead": [setup.workspace.home, *sandbox.credentials],
        "allowRead": sorted(setup.workspace.run.glob("bin/*")),  # `clawmini-lite`, for use in a longer command
    }
    hub = [urlsplit(setup.env["CLAW_API_URL"]).netloc] if has_lite(setup) else []
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": True,
        "filesystem": {name: list(map(str, paths)) for name, paths in files.items()},
        "network": {"allowedDomains": hub},
    }
