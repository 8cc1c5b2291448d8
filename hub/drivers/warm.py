"""The course of a conversation with a warm CLI: a handshake, then turns that can be interrupted."""

import asyncio
import os
from abc import ABC, abstractmethod

from hub.drivers.contract import Failure, Listener, Next, Prompt, Question, RunResult, Setup
from hub.drivers.wire import Died, Wire
from hub.workspace.files import Json
from hub.workspace.settings import AgentSettings

PATIENCE = 4.0  # seconds; a longer wait for a rate limit is the engine's to decide on
START_LIMIT = 180.0  # seconds; a first start may download a plug-in or an MCP server


class Refused(Exception):
    """The CLI won't start this conversation or this turn."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def variable(settings: AgentSettings, name: str, default: str) -> str:
    """Its value as the CLI will see it."""
    return settings.env.get(name, os.environ.get(name)) or default


def cost_of_turn(totals: dict[str, float], total: float) -> float:
    """A session's running cost goes on across resumes, but starts again if the CLI was killed before it saved it."""
    before, totals["cost"] = totals.get("cost", 0.0), total
    return total - before if total >= before else total


def system_prompt(setup: Setup, *notes: str) -> str:
    return "\n\n".join(filter(None, (setup.instructions, *notes, setup.agent.settings.prompt)))


def out_of_turns(setup: Setup) -> Failure:
    limit = setup.agent.settings.max_turns
    return Failure(Next.GIVE_UP, f'The agent was stopped at its limit of {limit} steps ("maxTurns"). It can go on.')


def marked(sign: str, text: str) -> str:
    """Text as a diff shows it."""
    return "\n".join(sign + line for line in text.removesuffix("\n").split("\n"))


def question(asked: Json) -> Question:
    """Claude Code and Codex give a question the same shape. A button has no room for an option's description."""
    options = asked.get("options") or []
    notes = [f"- {option['label']}: {option['description']}" for option in options if option.get("description")]
    return Question("\n".join([asked["question"], *notes]), tuple(option["label"] for option in options))


class WarmConversation(ABC):
    def __init__(self, setup: Setup, wire: Wire) -> None:
        self.setup, self.wire = setup, wire
        self.session_id = setup.resumed_id
        self.totals = dict(setup.session.totals) if setup.session else {}
        self.offered: list[str] = []
        self._interrupted = False
        self._brake: Json | None = None
        self._ready = asyncio.create_task(self._greet_in_time())

    async def _greet_in_time(self) -> None:
        try:
            await asyncio.wait_for(self.greet(), START_LIMIT)
        except TimeoutError:
            reason = f"`{self.wire.program}` did not start in {START_LIMIT:g} seconds. See what it does in a terminal."
            raise Refused(Failure(Next.RETRY, reason)) from None

    @abstractmethod
    async def greet(self) -> None:
        """The handshake. It starts with the process, so that a process opened early is ready for its first turn."""

    @abstractmethod
    async def converse(self, prompt: Prompt, listener: Listener) -> RunResult:
        """One turn. It calls `under_way` once the CLI has taken the prompt."""

    @property
    def alive(self) -> bool:
        return self.wire.alive and not (self._ready.done() and self._ready.exception())

    async def run(self, prompt: Prompt, listener: Listener) -> RunResult:
        self._interrupted = False
        try:
            with self.wire.turn():
                await asyncio.shield(self._ready)
                result = await self.converse(prompt, listener)
            if result.failure and result.failure.next is Next.LOG_IN:
                await self.wire.close()  # a CLI may read its login only as it starts
            return result
        except Refused as refusal:
            await self.wire.close()
            return RunResult(failure=refusal.failure, command=self.wire.command, exit_code=1, stderr=self.wire.stderr)
        except Died:
            return await self.wire.died()
        finally:
            self._brake = None

    def under_way(self, brake: Json) -> None:
        """`brake` is the message that interrupts this turn. Sent any earlier, it would find nothing to stop."""
        self._brake = brake
        if self._interrupted:
            self.stop_turn()

    def stop_turn(self) -> None:
        self._interrupted = True
        if self._brake:
            self.wire.send(self._brake)
        self._brake = None

    async def interrupt(self) -> None:
        self.stop_turn()

    async def models(self) -> list[str]:
        await asyncio.wait([self._ready])
        return self.offered

    async def close(self) -> None:
        await self.wire.close()
        await asyncio.gather(self._ready, return_exceptions=True)
