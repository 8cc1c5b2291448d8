"""One run with no tools, in a session that is not kept and that no chat sees."""

import uuid

from hub.drivers.confinement import require_enforceable
from hub.drivers.contract import Event, Part, Permission, Prompt, Question, RunResult
from hub.drivers.registry import traits_of
from hub.engine import prompts
from hub.engine.hooks import Run
from hub.engine.hub import Hub
from hub.workspace.agents import Agent


async def aside(hub: Hub, chat_id: str, agent: Agent, text: str) -> RunResult:
    require_enforceable(agent, traits_of(agent))
    hub.usage.require_budget()
    async with hub.pool.conversation(Run(chat_id, agent, uuid.uuid4().hex, tools=False), None) as conversation:
        result = await conversation.run(prompts.cleaned(Prompt((Part(text),))), _Deaf())
    hub.usage.spend(result.usage, turns=0)
    return result


class _Deaf:
    def emit(self, event: Event) -> None:
        """Nobody is watching."""

    async def permit(self, request: Permission) -> bool:
        return False

    async def ask(self, question: Question) -> None:
        """Nobody is there to answer."""
