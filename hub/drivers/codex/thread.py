"""The settings that hold a Codex thread to an agent's limits.

Codex's own sandbox is read-only at every access level. So a command that only reads runs unasked, and every patch, and
every command that needs more, comes to the driver as a request. Without full access there are no requests.
Where that sandbox can't start, every command is a request, and only the hub's sandbox can hold an access level.

With `approvals: auto` it lets commands write in the agent's directory, or is off if the hub's sandbox is around it.
"""

from collections.abc import Iterable
from pathlib import Path

from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Setup
from hub.drivers.lite import SERVER, TIME_LIMIT, has_lite, lite_server, lite_variables
from hub.drivers.own_sandbox import OwnSandbox, own_sandbox
from hub.drivers.translation import system_prompt, variable
from hub.sandbox.protected import real
from hub.workspace.files import Json

PROFILE = "clawmini"
_LITE_NOTE = (
    "`clawmini-lite` does not work in your shell. Use the tools of the `clawmini` MCP server, which do the same."
)
_NETWORK_NOTE = "A command gets the network only through `with_additional_permissions`."
_EDIT_NOTE = (
    "Although your sandbox is read-only, you may change files: a patch inside the working directory is approved at "
    "once. For a command that writes, request permission as you run it."
)


def is_unrestricted(setup: Setup) -> bool:
    return setup.tools and setup.agent.settings.access == "full"


def is_left_to_hub(setup: Setup) -> bool:
    """Whether all that stays inside the hub's sandbox may go ahead, so that Codex's own could only get in the way."""
    is_unasked = setup.agent.settings.approvals != "ask"
    return is_unrestricted(setup) and is_unasked and is_sandboxed(setup.agent, setup.traits)


def denies_home(setup: Setup) -> bool:
    """Denying a path keeps even an approved command in Codex's sandbox, as it does one that the user's rules allow.

    That sandbox may not start inside a container or the hub's own, where `.clawmini` is out of sight anyway.
    """
    return not is_unrestricted(setup) or not (setup.agent.settings.wrapper or is_sandboxed(setup.agent, setup.traits))


def thread_settings(setup: Setup, unwanted_servers: Iterable[str], is_confined: bool) -> Json:
    """`is_confined`: commands run in Codex's own sandbox. This reads the disk, so call it in a thread."""
    sandbox = own_sandbox(setup)
    config = _config(setup, sandbox)
    full = is_unrestricted(setup)
    config["mcp_servers"] = {name: {"enabled": False} for name in unwanted_servers}
    if has_lite(setup):
        config["mcp_servers"][SERVER] = lite_server(setup) | {
            "env_vars": lite_variables(setup),
            "enabled": True,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
            "tool_timeout_sec": TIME_LIMIT,
        }
    policy = "on-request" if full else "never"
    if not is_confined and not is_left_to_hub(setup):
        policy = "untrusted"
    notes = [_LITE_NOTE] if has_lite(setup) else []
    if full and is_confined:
        notes += [_NETWORK_NOTE] if sandbox else [_EDIT_NOTE, _NETWORK_NOTE]
    return {
        "model": setup.agent.settings.model,
        "approvalPolicy": policy,
        "approvalsReviewer": "user",
        "permissions": PROFILE if is_confined else ":danger-full-access",
        "developerInstructions": system_prompt(setup, *notes),
        "config": config,
    }


def _file_rules(setup: Setup, sandbox: OwnSandbox | None) -> dict[str, str]:
    rules: dict[Path, str] = {}
    if sandbox:
        temporary = real(Path(variable(setup.agent.settings, "TMPDIR", "/tmp")))
        rules |= dict.fromkeys([temporary, *sandbox.writable], "write")
        rules |= dict.fromkeys(sandbox.read_only, "read")
        rules |= dict.fromkeys(sandbox.credentials, "deny")
    if sandbox or denies_home(setup):
        rules[setup.workspace.home] = "deny"
    return {str(path): access for path, access in rules.items()}


def _config(setup: Setup, sandbox: OwnSandbox | None) -> Json:
    settings = setup.agent.settings
    profile: Json = {"extends": ":read-only"}
    rules = _file_rules(setup, sandbox)
    if rules:
        profile["filesystem"] = rules
    config: Json = {f"permissions.{PROFILE}": profile, "default_permissions": PROFILE}
    config["tools.update_plan.enabled"] = setup.tools
    if settings.effort:
        config["model_reasoning_effort"] = settings.effort
    features = {"goals": False}  # a goal starts one turn after another
    features["unbounded_connection_retries"] = False  # or no fallback would ever get its turn
    features["default_mode_request_user_input"] = setup.tools
    if is_unrestricted(setup):
        features["exec_permission_approvals"] = True
    else:
        features |= dict.fromkeys(("apps", "plugins", "browser_use", "computer_use", "image_generation"), False)
    if not setup.tools or settings.access == "search-only":
        config["web_search"] = "disabled"
    if not setup.tools:
        features |= dict.fromkeys(("multi_agent", "sleep_tool", "shell_tool", "view_image"), False)
        config["agents.enabled"] = False
    return config | {f"features.{name}": on for name, on in features.items()}
