"""The command line that holds Claude Code to an agent's limits."""

import json
import re

from hub.drivers.confinement import shows_clawmini
from hub.drivers.contract import Setup
from hub.drivers.lite import SERVER, has_lite, lite_server

EDITORS = ("Edit", "Write", "NotebookEdit")
_SEARCH = ("Glob", "Grep", "AskUserQuestion")
_TOOLS = {"search-only": _SEARCH, "read-only": (*_SEARCH, "Read", "WebFetch", "WebSearch")}
# Most of these make it work in the background, where the owner can't see or stop it. The rest change its limits.
_UNFIT = (
    *("CronCreate", "CronDelete", "CronList", "ScheduleWakeup", "Monitor", "Workflow", "SendMessage", "ListAgents"),
    *("EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree"),
)
ENVIRONMENT = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
_PROTOCOL = (
    *("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    *("--include-partial-messages", "--permission-prompt-tool=stdio", "--permission-mode=manual"),
    "--system-prompt-snapshot=off",  # or a resumed session would keep its first prompt
)


def command(setup: Setup) -> list[str]:
    settings = setup.agent.settings
    options = {"model": settings.model, "max-turns": settings.max_turns, "resume": setup.resumed_id}
    argv = [*(settings.program or ["claude"]), *_PROTOCOL]
    argv += [f"--{name}={value}" for name, value in options.items() if value]
    if not setup.tools or settings.access != "full":
        argv += [f"--tools={','.join(_TOOLS[settings.access] if setup.tools else ())}", "--strict-mcp-config"]
        if has_lite(setup):  # there is no shell to run it in
            lite = lite_server(setup) | {"alwaysLoad": True}
            argv.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: lite}})}")
    elif shows_clawmini(setup):  # naming these two turns them on, for searches that need no approval
        argv.append("--allowedTools=Grep(./**),Glob(./**)")
    return [*argv, f"--settings={json.dumps({'permissions': _rules(setup)})}"]


def _rules(setup: Setup) -> dict[str, list[str]]:
    """Deny beats ask, and ask beats allow, so no rule in the user's own settings lets an edit past the driver."""
    home = re.sub(r"[][*?()\\]", r"\\\g<0>", str(setup.workspace.home))
    hidden = [f"{tool}({path}/**)" for tool in ("Read", "Edit") for path in (f"/{home}", "**/.clawmini")]
    # In its own directory it runs `grep -r` or `cat .*/*` unasked, whatever its file tools are denied.
    asked = [*EDITORS, "Bash"] if shows_clawmini(setup) else [*EDITORS]
    return {"deny": [*hidden, *_UNFIT], "ask": asked, "allow": ["Bash(clawmini-lite:*)", f"mcp__{SERVER}"]}
