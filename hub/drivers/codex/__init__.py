"""Codex, kept warm over its app-server protocol."""

from hub.drivers.codex.conversation import CodexConversation
from hub.drivers.contract import Setup, Traits
from hub.drivers.translation import variable
from hub.drivers.wire import Wire
from hub.workspace.settings import AgentSettings


class CodexDriver:
    def traits(self, settings: AgentSettings) -> Traits:
        program = settings.program or ["codex"]
        return Traits(
            warm=True,
            honours=frozenset({"model", "prompt", "max_turns", "effort"}),
            steers=True,
            own_sandbox=True,
            enforces=frozenset({"full", "read-only", "search-only"}),
            state=(variable(settings, "CODEX_HOME", "~/.codex"),),
            program=program[0],
            install="npm install -g @openai/codex",
            # The thread remembers the hub's permission profile, which the owner's own Codex doesn't have.
            resume=(*program, "resume", "-c", 'default_permissions=":workspace"'),
        )

    async def open(self, setup: Setup) -> CodexConversation:
        program = setup.agent.settings.program or ["codex"]
        return CodexConversation(setup, await Wire.start(setup, [*program, "app-server"]))


driver = CodexDriver()
