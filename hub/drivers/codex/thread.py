"""The settings that hold a Codex thread to an agent's limits.

Codex's own sandbox is read-only at every access level. So a command that only reads runs unasked, and every patch, and
every command that needs more, comes to the driver as a request. Without full access there are no requests.
Where that sandbox can't start, every command is a request, and only the hub's sandbox can hold an access level.
"""

from collections.abc import Iterable

from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Setup
from hub.drivers.lite import SERVER, TIME_LIMIT, has_lite, lite_server, lite_variables
from hub.drivers.warm import system_prompt
from hub.workspace.files import Json

PROFILE = "clawmini"
_LITE_NOTE = (
    "`clawmini-lite` does not work in your shell. Use the tools of the `clawmini` MCP server, which do the same."
)
_EDIT_NOTE = (
    "Although your sandbox is read-only, you may change files: a patch inside the working directory is approved at "
    "once. For a command that writes, request permission as you run it. A command gets the network only through "
    "`with_additional_permissions`."
)


def is_unrestricted(setup: Setup) -> bool:
    return setup.tools and setup.agent.settings.access == "full"


def denies_home(setup: Setup) -> bool:
    """Denying a path keeps even an approved command in Codex's sandbox, as it does one that the user's rules allow.

    That sandbox may not start inside a container or the hub's own, where `.clawmini` is out of sight anyway.
    """
    return not is_unrestricted(setup) or not (setup.agent.settings.wrapper or is_sandboxed(setup.agent, setup.traits))


def thread_settings(setup: Setup, unwanted_servers: Iterable[str], own_sandbox: bool) -> Json:
    config, full = _config(setup), is_unrestricted(setup)
    config["mcp_servers"] = {name: {"enabled": False} for name in unwanted_servers}
    if has_lite(setup):
        config["mcp_servers"][SERVER] = lite_server(setup) | {
            "env_vars": lite_variables(setup),
            "enabled": True,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
            "tool_timeout_sec": TIME_LIMIT,
        }
    policy, profile = "on-request" if full else "never", PROFILE
    if not own_sandbox:
        policy, profile = "untrusted", ":danger-full-access"
    return {
        "model": setup.agent.settings.model,
        "approvalPolicy": policy,
        "approvalsReviewer": "user",
        "permissions": profile,
        "developerInstructions": system_prompt(
            setup, _LITE_NOTE * has_lite(setup), _EDIT_NOTE * (full and own_sandbox)
        ),
        "config": config,
    }


def _config(setup: Setup) -> Json:
    settings = setup.agent.settings
    profile: Json = {"extends": ":read-only"}
    if denies_home(setup):
        profile["filesystem"] = {str(setup.workspace.home): "deny"}
    config: Json = {f"permissions.{PROFILE}": profile, "default_permissions": PROFILE}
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
