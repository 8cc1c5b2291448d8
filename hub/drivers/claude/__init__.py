"""Claude Code, kept warm over its stream-json protocol."""

import asyncio

from hub.drivers.claude.command import ENVIRONMENT, command
from hub.drivers.claude.conversation import ClaudeConversation
from hub.drivers.contract import Setup, Traits
from hub.drivers.translation import variable
from hub.drivers.wire import Wire
from hub.workspace.settings import AgentSettings


class ClaudeDriver:
    def traits(self, settings: AgentSettings) -> Traits:
        program = settings.program or ["claude"]
        return Traits(
            warm=True,
            reports_cost=True,
            honours=frozenset({"model", "prompt", "max_turns", "effort"}),
            steers=True,
            announces_tools=True,
            own_sandbox=True,
            reports_background=True,
            enforces=frozenset({"full", "read-only", "search-only"}),
            state=(variable(settings, "CLAUDE_CONFIG_DIR", "~/.claude"),),
            program=program[0],
            install="npm install -g @anthropic-ai/claude-code",
            resume=(*program, "--resume"),
        )

    async def open(self, setup: Setup) -> ClaudeConversation:
        argv = await asyncio.to_thread(command, setup)
        return ClaudeConversation(setup, await Wire.start(setup, argv, ENVIRONMENT))


driver = ClaudeDriver()
