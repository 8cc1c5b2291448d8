"""Opens conversations with agents, and keeps the warm ones for their session's next turn."""

from __future__ import annotations

import asyncio
import contextlib
import shutil
import uuid
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hub.drivers.confinement import require_enforceable
from hub.drivers.contract import Conversation, Setup
from hub.drivers.registry import driver_named, traits_of
from hub.engine import prompts
from hub.engine.hooks import Run
from hub.runtime.errors import ClawError
from hub.workspace.files import storing
from hub.workspace.sessions import Session, read_session, save_session
from hub.workspace.settings import last_good_settings

if TYPE_CHECKING:
    from hub.engine.hub import Hub

Key = tuple[str, str]


@dataclass
class _Open:
    run: Run
    conversation: Conversation
    resources: AsyncExitStack
    providers: Sequence[object]  # the `process` hooks that it began with: a token dies with the plug-in that gave it
    expiry: asyncio.TimerHandle | None = None


def _key(run: Run) -> Key:
    return run.agent.id, run.session_id


class Pool:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._idle: dict[Key, _Open] = {}  # oldest first
        self._chores: dict[Key, asyncio.Task[None]] = {}  # what must be over before a session is used again
        self.models: dict[str, list[str]] = {}  # agent -> what its CLI last said it offers

    def _chore(self, key: Key, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def in_order(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await asyncio.wait([earlier])
            try:
                await work
            finally:
                if self._chores.get(key) is task:
                    del self._chores[key]

        task = self._chores[key] = self._hub.supervisor.spawn(in_order(self._chores.get(key)))
        return task

    async def _settled(self, key: Key) -> None:
        if chore := self._chores.get(key):
            await asyncio.wait([chore])

    async def session(self, run: Run) -> Session | None:
        await self._settled(_key(run))
        return read_session(self._hub.workspace, *_key(run))

    def save_session(self, run: Run, native_id: str | None, totals: dict[str, float]) -> asyncio.Task[None]:
        hub = self._hub
        write = hub.supervisor.store(save_session, hub.workspace, run.agent, run.session_id, native_id, totals)
        return self._chore(_key(run), write)

    @asynccontextmanager
    async def conversation(self, run: Run, session: Session | None) -> AsyncIterator[Conversation]:
        key, held = _key(run), self._idle.get(_key(run))
        providers = list(self._hub.hooks.process)
        if held and session and (held.run, held.providers) == (run, providers) and held.conversation.alive:
            self._take(key)
        else:
            self._retire(key)
            await self._settled(key)
            held = await self._open(run, session)
        reusable = False
        try:
            yield held.conversation
            reusable = held.conversation.alive and run.tools
        finally:
            if reusable:
                self._keep(key, held)
            else:
                await asyncio.shield(self._chore(key, held.resources.aclose()))

    def warm_up(self, run: Run) -> None:
        """Start the process of a session that can be resumed, so that its next turn does not wait for it."""

        async def start() -> None:
            with contextlib.suppress(ClawError):  # that turn will meet the same fault, and report it
                traits, session = traits_of(run.agent), read_session(self._hub.workspace, *_key(run))
                if traits.warm and session and session.fits(run.agent) and not run.agent.settings.replay:
                    require_enforceable(run.agent, traits)
                    self._keep(_key(run), await self._open(run, session))

        self._chore(_key(run), start())

    async def _open(self, run: Run, session: Session | None) -> _Open:
        hub, agent = self._hub, run.agent
        async with AsyncExitStack() as stack:
            scratch = hub.workspace.scratch / uuid.uuid4().hex
            with storing(scratch):
                scratch.mkdir(parents=True)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            env = agent.settings.env | {"CLAW_CHAT_ID": run.chat_id, "CLAW_AGENT_ID": agent.id}
            instructions, providers = [prompts.PHONE], list(hub.hooks.process)
            for provide in providers if run.tools else ():
                provision = await stack.enter_async_context(provide(run))
                env |= provision.env
                instructions.append(provision.instructions)
            told = "\n\n".join(filter(None, instructions))
            setup = Setup(
                hub.workspace,
                run.chat_id,
                run.session_id,
                agent,
                traits_of(agent),
                session,
                env,
                told,
                scratch,
                hub.launcher,
                run.tools,
            )
            conversation = await driver_named(agent.settings.driver).open(setup)
            stack.push_async_callback(conversation.close)
            return _Open(run, conversation, stack.pop_all(), providers)

    def _keep(self, key: Key, held: _Open) -> None:
        self._idle[key] = held
        limits = last_good_settings(self._hub.workspace)
        if not held.expiry:  # its first turn
            self._hub.supervisor.spawn(self._note_models(held))
        held.expiry = asyncio.get_running_loop().call_later(limits.idle_timeout_ms / 1000, self._retire, key)
        while len(self._idle) > limits.max_idle_agents:
            self._retire(next(iter(self._idle)))

    async def _note_models(self, held: _Open) -> None:
        if held.conversation.alive and (models := await held.conversation.models()):
            self.models[held.run.agent.id] = models

    def _take(self, key: Key) -> _Open | None:
        held = self._idle.pop(key, None)
        if held and held.expiry:
            held.expiry.cancel()
        return held

    def _retire(self, key: Key) -> None:
        if held := self._take(key):
            self._chore(key, held.resources.aclose())

    async def discard(self, agent_id: str, session_id: str) -> None:
        """Close the idle process of a session that will not be used again."""
        self._retire((agent_id, session_id))
        await self._settled((agent_id, session_id))

    async def release(self, chat_id: str | None = None) -> None:
        """Close the idle processes of a chat, or all of them."""
        keys = [key for key, held in self._idle.items() if chat_id in (None, held.run.chat_id)]
        for key in keys:
            self._retire(key)
        await asyncio.gather(*map(self._settled, keys if chat_id else list(self._chores)))
