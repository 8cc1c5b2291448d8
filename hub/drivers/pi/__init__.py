"""pi, in its rpc mode. It never asks before it uses a tool."""

import json
import os
from importlib import resources

from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Setup, Traits
from hub.drivers.lite import SERVER, lite_server
from hub.drivers.pi.conversation import PiConversation
from hub.drivers.protected import real
from hub.drivers.warm import system_prompt
from hub.drivers.wire import Wire
from hub.workspace.files import storing
from hub.workspace.settings import AgentSettings

_TOOLS = {
    "full": "+read,+bash,+edit,+write,+grep",  # named, since a resumed session keeps the tools that it last had
    "read-only": f"read,grep,find,ls,mcp__{SERVER}__*",
    "search-only": f"grep,find,ls,mcp__{SERVER}__*",
}


class PiDriver:
    def traits(self, settings: AgentSettings) -> Traits:
        return Traits(
            warm=True,
            honours=frozenset({"model", "prompt", "max_turns"}),
            enforces=frozenset({"full", "read-only", "search-only"}),
            unasked=True,
            reports_cost=True,
            state=({**os.environ, **settings.env}.get("PI_CODING_AGENT_DIR", "~/.pi"),),
            program=(settings.program or ["pi"])[0],
            install="npm install -g @earendil-works/pi-coding-agent",
            resume=("pi", "--session"),
        )

    async def open(self, setup: Setup) -> PiConversation:
        settings = setup.agent.settings
        instructions, extension = setup.scratch / "instructions.md", setup.scratch / "clawmini.js"
        home = real(setup.workspace.home)
        hidden = is_sandboxed(setup.agent, setup.traits) or real(setup.agent.directory).is_relative_to(home)
        if lite := lite_server(setup):  # pi fills in the values, so that the token is in no file
            lite["env"] = {name: f"${{{name}}}" for name in lite["env"]}
        told = {"lite": None if settings.access == "full" else lite, "closed": not hidden and str(home)}
        source = resources.files(__name__).joinpath("extension.js").read_text("utf-8")
        with storing(instructions):
            instructions.write_text(system_prompt(setup), "utf-8")
            extension.write_text(source.replace("SETTINGS", json.dumps(told)), "utf-8")
        argv = [*(settings.program or ["pi"]), "--mode", "rpc"]
        argv += ["--append-system-prompt", str(instructions), "--extension", str(extension)]
        argv += ["--model", settings.model] if settings.model else []
        # With --session an unknown id is an error; --session-id would start afresh without a word.
        argv += ["--session", known] if setup.session and (known := setup.session.env.get("SESSION_ID")) else []
        argv += ["--tools", _TOOLS[settings.access]] if setup.tools else ["--no-tools"]
        return PiConversation(setup, await Wire.start(setup, argv))


driver = PiDriver()
