"""opencode. Its plan agent does not hold, so it runs an agent of ours, whose permissions are the limits."""

import json
import re
import secrets
from dataclasses import replace
from importlib import resources

from hub.drivers.acp.profile import Profile, briefing
from hub.drivers.contract import Failure, Next, Setup, Traits
from hub.drivers.diagnosis import diagnose
from hub.drivers.lite import SERVER, TIME_LIMIT
from hub.drivers.translation import variable
from hub.runtime.errors import ClawError
from hub.workspace.files import Json

_CONFIG = "OPENCODE_CONFIG_CONTENT"


class Opencode(Profile):
    takes_system_prompt = True
    names_tools = True
    mode = "clawmini"
    own_files = ("*/opencode/tool-output/*", "~/.config/opencode/skill*/*")

    @property
    def traits(self) -> Traits:
        return replace(
            super().traits,
            honours=super().traits.honours | {"temperature"},
            enforces=frozenset({"full", "read-only", "search-only"}),
            state=(self._folder("XDG_DATA_HOME", "~/.local/share"), self._folder("XDG_STATE_HOME", "~/.local/state")),
            steers=True,
            announces_tools=True,
            reports_cost=True,
            install="npm install -g opencode-ai",
            resume=("opencode", "--session"),
        )

    def _folder(self, name: str, default: str) -> str:
        return f"{variable(self.settings, name, default)}/opencode"

    @property
    def login(self) -> str:
        return "Run `opencode auth login` in a terminal on the hub's machine."

    def command(self, setup: Setup) -> tuple[list[str], dict[str, str]]:
        instructions = setup.scratch_file("instructions.md", briefing(setup))
        source = resources.files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
        asks = setup.tools and self.settings.access == "full" and self.settings.approvals != "never"
        plugin = setup.scratch_file("clawmini.js", source.replace("SETTINGS", json.dumps({"asks": asks})))
        try:
            config = dict(json.loads(variable(self.settings, _CONFIG, "{}")))
        except (ValueError, TypeError) as error:
            raise ClawError(f"{_CONFIG} must be a plain JSON object: {error}.") from error
        agent: Json = {"mode": "primary", "permission": _permissions(setup)}
        if self.settings.temperature is not None:
            agent["temperature"] = self.settings.temperature
        config["agent"] = config.get("agent", {}) | {self.mode: agent, "title": {"disable": True}}
        config["default_agent"] = self.mode
        config["instructions"] = [*config.get("instructions", []), str(instructions)]
        config["plugin"] = [*config.get("plugin", []), plugin.as_uri()]
        ours = {"continue_loop_on_deny": True, "mcp_timeout": TIME_LIMIT * 1000}
        config["experimental"] = ours | config.get("experimental", {})
        # It also serves HTTP on loopback, where anyone could otherwise drive it.
        env = {_CONFIG: json.dumps(config), "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()}
        return [*self.settings.program, "--print-logs", "--log-level", "ERROR"], env

    def rate_limit(self, *, thought: str = "", log: str = "") -> Failure | None:
        error = re.search(r'"stream error".* small=false .* error\.error="?(.*?)"?$', log, re.M)
        if not error:
            return None
        failure = diagnose(self.program, error[1], self.login)
        return failure if failure.next is Next.WAIT_FOR_QUOTA else None


def _permissions(setup: Setup) -> dict[str, str]:
    """The last rule that matches wins. The hub answers most "ask"s itself, once it knows where the path leads."""
    if not setup.tools:
        return {"*": "deny"}
    access = setup.agent.settings.access
    rules = {"*": "ask" if access == "full" else "deny"} | dict.fromkeys(("grep", "glob", "list"), "ask")
    rules["read"] = "deny" if access == "search-only" else "ask"
    rules |= dict.fromkeys((f"{SERVER}_*", "external_directory", "todowrite", "skill", "invalid"), "allow")
    # Over ACP, a question or a sub-agent's request for approval reaches nobody, and the turn would hang.
    return rules | dict.fromkeys(("task", "question", "plan_enter", "plan_exit"), "deny")
