"""pi, in its rpc mode. It never asks before it uses a tool."""

import json
from importlib import resources

from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Setup, Traits
from hub.drivers.lite import SERVER, TIME_LIMIT, has_lite, lite_server, lite_variables
from hub.drivers.pi.conversation import PiConversation
from hub.drivers.translation import system_prompt, variable
from hub.drivers.wire import Wire
from hub.sandbox.protected import real
from hub.workspace.files import Json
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
            honours=frozenset({"model", "prompt", "max_turns", "effort"}),
            steers=True,
            announces_tools=True,
            enforces=frozenset({"full", "read-only", "search-only"}),
            unasked=True,
            reports_cost=True,
            state=(variable(settings, "PI_CODING_AGENT_DIR", "~/.pi"),),
            program=(settings.program or ["pi"])[0],
            install="npm install -g @earendil-works/pi-coding-agent",
            resume=("pi", "--session"),
        )

    async def open(self, setup: Setup) -> PiConversation:
        settings = setup.agent.settings
        home = real(setup.workspace.home)
        hidden = is_sandboxed(setup.agent, setup.traits) or real(setup.agent.directory).is_relative_to(home)
        told: Json = {"closed": not hidden and str(home)}
        if has_lite(setup) and settings.access != "full":
            # pi fills these in, so no file has the token.
            env = {name: f"${{{name}}}" for name in lite_variables(setup)}
            told["lite"] = lite_server(setup) | {"env": env, "exposure": "direct", "timeout": TIME_LIMIT}
        source = resources.files(__name__).joinpath("extension.js").read_text("utf-8")
        extension = setup.scratch_file("clawmini.js", source.replace("SETTINGS", json.dumps(told)))
        instructions = setup.scratch_file("instructions.md", system_prompt(setup))
        argv = [*(settings.program or ["pi"]), "--mode", "rpc"]
        argv += ["--append-system-prompt", str(instructions), "--extension", str(extension)]
        argv += ["--model", settings.model] if settings.model else []
        argv += ["--thinking", settings.effort] if settings.effort else []
        # With --session an unknown id is an error; --session-id would start afresh without a word.
        argv += ["--session", setup.resumed_id] if setup.resumed_id else []
        argv += ["--tools", _TOOLS[settings.access]] if setup.tools else ["--no-tools"]
        return PiConversation(setup, await Wire.start(setup, argv))


driver = PiDriver()
