"""The course of a conversation with a warm CLI: a handshake, then turns that can be interrupted."""

import asyncio
from abc import ABC, abstractmethod

from hub.drivers.contract import Failure, Listener, Next, Prompt, Question, Result, Setup
from hub.drivers.wire import Died, Wire
from hub.workspace.files import Json

PATIENCE = 4.0  # seconds; a longer wait for a rate limit is the engine's to decide on


class Refused(Exception):
    """The CLI won't start this conversation or this turn."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def has_lite(setup: Setup) -> bool:
    return setup.tools and "CLAW_API_TOKEN" in setup.env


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
        self.session_id = setup.session.env.get("SESSION_ID") if setup.session else None
        self.totals = dict(setup.session.totals) if setup.session else {}
        self.offered: list[str] = []
        self._interrupted = False
        self._brake: Json | None = None
        self._ready = asyncio.create_task(self.greet())

    @abstractmethod
    async def greet(self) -> None:
        """The handshake. It starts with the process, so that a process opened early is ready for its first turn."""

    @abstractmethod
    async def converse(self, prompt: Prompt, listener: Listener) -> Result:
        """One turn. It calls `under_way` once the CLI has taken the prompt."""

    @property
    def alive(self) -> bool:
        return self.wire.alive and not (self._ready.done() and self._ready.exception())

    async def run(self, prompt: Prompt, listener: Listener) -> Result:
        self._interrupted = False
        try:
            with self.wire.turn():
                await asyncio.shield(self._ready)
                return await self.converse(prompt, listener)
        except Refused as refusal:
            await self.wire.close()
            return Result(failure=refusal.failure, command=self.wire.command, exit_code=1, stderr=self.wire.stderr)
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
