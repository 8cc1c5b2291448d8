"""The agents' processes: one for each session that is in use, kept warm for its next turn and always listened to."""

import asyncio
import contextlib
import shutil
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from hub.api.hooks import Hooks
from hub.api.values import Plan
from hub.chatlog.records import Message, Notice
from hub.drivers.confinement import require_enforceable
from hub.drivers.contract import BackgroundTask, Conversation, Offer, Setup
from hub.drivers.registry import driver_named, traits_of
from hub.engine import prompts
from hub.engine.listeners import PassageCollector
from hub.engine.origins import LOCAL
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.runtime.supervisor import Supervisor
from hub.runtime.text import paragraphs
from hub.runtime.timing import time_limit
from hub.workspace.files import storing
from hub.workspace.limits import Limits
from hub.workspace.paths import Workspace
from hub.workspace.references import require_filled
from hub.workspace.sessions import Session, forget_session, read_session, save_session
from hub.workspace.settings import last_good_settings

SessionKey = tuple[str, str]  # agent and session
OFFER_SECONDS = 30
SHORTEST_RECHECK = 2.0  # seconds until an idle process that still has work is looked at again
OWN_TURN = "[The agent went on by itself.]"


@dataclass(eq=False)
class AgentProcess:
    plan: Plan
    conversation: Conversation
    resources: AsyncExitStack
    scratch: Path
    providers: Sequence[object]  # the `process` hooks that it began with: a token dies with the plug-in that gave it
    in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    reply_to: str = ""  # of its last turn, and so of one that it begins by itself
    expiry: asyncio.TimerHandle | None = None


def _key(plan: Plan) -> SessionKey:
    return plan.agent.id, plan.session_id


class SessionPool:
    def __init__(
        self,
        workspace: Workspace,
        hooks: Hooks,
        supervisor: Supervisor,
        launcher: Launcher,
        run_own_turn: Callable[[str, Message], Awaitable[None]],
        notify: Callable[[str, Notice], Awaitable[None]],
    ) -> None:
        """`run_own_turn` stores a message in a chat, and returns when that has its outcome."""
        self._workspace = workspace
        self._hooks = hooks
        self._supervisor = supervisor
        self._launcher = launcher
        self._run_own_turn = run_own_turn
        self._notify = notify
        self._idle: dict[SessionKey, AgentProcess] = {}  # oldest first
        self._open_processes: list[AgentProcess] = []
        self._upkeep: dict[SessionKey, asyncio.Task[None]] = {}  # what must be over before a session is used again
        self._locks: WeakValueDictionary[SessionKey, asyncio.Lock] = WeakValueDictionary()
        self._models: dict[str, list[str]] = {}
        self._own_turns: dict[str, AgentProcess] = {}  # by the key of the message that stands for each

    def lock(self, agent_id: str, session_id: str) -> asyncio.Lock:
        """It lets one turn at a time into a session."""
        return self._locks.setdefault((agent_id, session_id), asyncio.Lock())

    def models(self, agent_id: str) -> list[str]:
        return self._models.get(agent_id, [])

    async def offer(self, plan: Plan) -> Offer:
        traits = traits_of(plan.agent)
        if not traits.warm:
            return Offer()
        if conversation := self._conversation_of(plan):
            return await conversation.offer()
        require_enforceable(plan.agent, traits)
        process = await self._open(replace(plan, session_id=uuid.uuid4().hex), None)
        async with process.resources, time_limit(OFFER_SECONDS, f"`{traits.program}` did not start in time."):
            return await process.conversation.offer()

    async def background(self, plan: Plan) -> Sequence[BackgroundTask]:
        conversation = self._conversation_of(plan)
        return await conversation.background() if conversation else ()

    async def stop_background(self, plan: Plan, task_id: str) -> None:
        if conversation := self._conversation_of(plan):
            await conversation.stop_background(task_id)

    def _conversation_of(self, plan: Plan) -> Conversation | None:
        running = (each.conversation for each in self._open_processes if each.plan == plan)
        return next((conversation for conversation in running if conversation.alive), None)

    # A session's file

    async def read(self, plan: Plan) -> Session | None:
        await self._upkeep_done(_key(plan))
        return read_session(self._workspace, *_key(plan))

    def save(self, plan: Plan, native_id: str | None, totals: dict[str, float]) -> asyncio.Task[None]:
        write = self._supervisor.store(save_session, self._workspace, plan.agent, plan.session_id, native_id, totals)
        return self._schedule(_key(plan), write)

    async def mark_lost(self, key: SessionKey) -> None:
        await self._upkeep_done(key)  # a write of the useless id may be under way
        await asyncio.to_thread(forget_session, self._workspace, *key)

    async def forget(self, agent_id: str, session_id: str) -> None:
        lock = self.lock(agent_id, session_id)
        if lock.locked():
            raise ClawError("A turn is running in that session. Let it end, or send /stop.")
        async with lock:
            await self.mark_lost((agent_id, session_id))

    def _schedule(self, key: SessionKey, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def in_order(earlier: asyncio.Task[None] | None) -> None:
            if earlier:
                await asyncio.wait([earlier])
            try:
                await work
            finally:
                if self._upkeep.get(key) is task:
                    del self._upkeep[key]

        task = self._supervisor.spawn(in_order(self._upkeep.get(key)))
        self._upkeep[key] = task
        return task

    async def _upkeep_done(self, key: SessionKey) -> None:
        if task := self._upkeep.get(key):
            await asyncio.wait([task])

    # A session's process

    async def process_for(self, plan: Plan, session: Session | None) -> AgentProcess:
        """The warm one if it still fits the plan, or else a new one. Pass it to `using` at once."""
        key = _key(plan)
        warm = self._idle.get(key)
        fits = warm and (warm.plan, warm.providers) == (plan, list(self._hooks.process))
        if warm and fits and session and warm.conversation.alive and warm.scratch.is_dir():
            return warm
        self._retire(key)
        await self._upkeep_done(key)
        return await self._open(plan, session)

    def own_turn(self, message: Message) -> AgentProcess:
        """The process whose own turn this message stands for."""
        if message.key not in self._own_turns:
            raise ClawError("The agent's process ended before the turn that it had begun by itself.")
        return self._own_turns[message.key]

    @asynccontextmanager
    async def using(self, process: AgentProcess, reply_to: str = "") -> AsyncIterator[Conversation]:
        key = _key(process.plan)
        self._take(process)
        process.reply_to = reply_to
        async with process.in_use:
            process.conversation.suspend(False)
            reusable = False
            try:
                yield process.conversation
                reusable = process.conversation.alive and process.plan.tools
            finally:
                if reusable:
                    self._keep(process)
                else:
                    await asyncio.shield(self._schedule(key, process.resources.aclose()))

    def warm_up(self, plan: Plan) -> None:
        """Start the process of a session that can be resumed, so that its next turn does not wait for it."""

        async def start() -> None:
            with contextlib.suppress(ClawError):  # that turn will meet the same fault, and report it
                traits = traits_of(plan.agent)
                session = read_session(self._workspace, *_key(plan))
                if traits.warm and session and session.fits(plan.agent) and not plan.agent.settings.replay:
                    require_enforceable(plan.agent, traits)
                    self._keep(await self._open(plan, session))

        self._schedule(_key(plan), start())

    async def _open(self, plan: Plan, session: Session | None) -> AgentProcess:
        agent = plan.agent
        for check in self._hooks.starting:
            await check(plan)
        require_filled(agent.settings.env, self._workspace.secrets)
        async with AsyncExitStack() as stack:
            scratch = self._workspace.scratch / uuid.uuid4().hex
            with storing(scratch):
                scratch.mkdir(parents=True)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            env = agent.settings.env | {"CLAW_CHAT_ID": plan.chat_id, "CLAW_AGENT_ID": agent.id}
            instructions = [prompts.PHONE]
            providers = list(self._hooks.process)
            for provide in providers if plan.tools else ():
                provision = await stack.enter_async_context(provide(plan))
                env |= provision.env
                instructions.append(provision.instructions)
            setup = Setup(
                workspace=self._workspace,
                chat_id=plan.chat_id,
                session_id=plan.session_id,
                agent=agent,
                traits=traits_of(agent),
                session=session,
                env=env,
                instructions=paragraphs(*instructions, plan.instructions),
                scratch=scratch,
                launcher=self._launcher,
                may_connect=partial(self._may_connect, plan),
                tools=plan.tools,
            )
            conversation = await driver_named(agent.settings.driver).open(setup)
            stack.push_async_callback(conversation.close)
            process = AgentProcess(plan, conversation, stack.pop_all(), scratch, providers)
        if setup.traits.warm and plan.tools:
            self._open_processes.append(process)
            process.resources.callback(self._open_processes.remove, process)
            self._supervisor.spawn(self._listen(process))
        return process

    async def _may_connect(self, plan: Plan, host: str, port: int) -> bool:
        for hook in self._hooks.connect:
            if await hook(plan, host, port):
                return True
        return False

    async def _listen(self, process: AgentProcess) -> None:
        """Make each turn that the CLI begins by itself a turn of its chat. It is held still until that may run."""
        conversation = process.conversation
        plan = process.plan
        while await conversation.wait_for_own_turn():
            async with process.in_use:  # the turn in hand may yet take it in
                if not conversation.has_own_turn:
                    continue
                conversation.suspend(True)
            message = Message(
                OWN_TURN,
                key=f"{LOCAL}{uuid.uuid4().hex}",
                reply_to=process.reply_to,
                agent=plan.for_agent_id,
                session=plan.for_session_id,
                limits=Limits.of(plan.agent.settings).model_dump(),
                own_turn=True,
            )
            self._own_turns[message.key] = process
            try:
                await self._run_own_turn(plan.chat_id, message)
            finally:
                refused = self._own_turns.pop(message.key, None) is not None
            if refused:
                await self._end_dropped(process, message)

    async def _end_dropped(self, process: AgentProcess, message: Message) -> None:
        """A message that is dropped while it waits has no turn to carry what the agent had said."""
        plan = process.plan
        if not process.conversation.has_own_turn:
            return
        async with self.lock(plan.for_agent_id, plan.for_session_id):
            said = await self.end_own_turns(process)
        if said:
            await self._notify(plan.chat_id, Notice(earlier=said, reply_to=message.reply_to, silent=True))

    async def end_own_turns(self, process: AgentProcess) -> tuple[str, ...]:
        """End a process whose own turns may not go on, and give what it had said in them."""
        if process.in_use.locked() or not process.conversation.has_own_turn:
            return ()
        collector = PassageCollector()
        async with self.using(process) as conversation:
            await conversation.close()
            while conversation.has_own_turn:
                await conversation.follow(collector)
        return tuple(collector.passages)

    def begin_following(self, message: Message) -> None:
        self._own_turns.pop(message.key, None)

    def _keep(self, process: AgentProcess) -> None:
        self._idle[_key(process.plan)] = process
        limits = last_good_settings(self._workspace)
        if not process.expiry and process in self._open_processes:  # its first turn
            self._supervisor.spawn(self._note_models(process))
        process.expiry = asyncio.get_running_loop().call_later(limits.idle_timeout_ms / 1000, self._expire, process)
        for each in list(self._idle.values())[: max(0, len(self._idle) - limits.max_idle_agents)]:
            self._expire(each)

    async def _note_models(self, process: AgentProcess) -> None:
        if process.conversation.alive and (models := (await process.conversation.offer()).models):
            self._models[process.plan.agent.id] = list(models)

    def _expire(self, process: AgentProcess) -> None:
        self._supervisor.spawn(self._close_unless_busy(process))

    async def _close_unless_busy(self, process: AgentProcess) -> None:
        expiry = process.expiry
        is_busy = any([await keeps(process.plan) for keeps in self._hooks.keeps_process])
        if process.expiry is not expiry or process.in_use.locked():  # it has had a turn meanwhile
            return
        if not (is_busy or process.conversation.has_own_turn):
            self._close_idle(process)
        elif expiry:
            expiry.cancel()
            seconds = max(last_good_settings(self._workspace).idle_timeout_ms / 1000, SHORTEST_RECHECK)
            process.expiry = asyncio.get_running_loop().call_later(seconds, self._expire, process)

    def _take(self, process: AgentProcess) -> bool:
        """False if it was not idle."""
        if self._idle.get(_key(process.plan)) is not process:
            return False
        del self._idle[_key(process.plan)]
        if process.expiry:
            process.expiry.cancel()
        return True

    def _close_idle(self, process: AgentProcess) -> None:
        if self._take(process):
            self._schedule(_key(process.plan), process.resources.aclose())

    def _retire(self, key: SessionKey) -> None:
        if key in self._idle:
            self._close_idle(self._idle[key])

    async def discard(self, agent_id: str, session_id: str, delete: bool = False) -> None:
        async with self.lock(agent_id, session_id):
            self._retire((agent_id, session_id))
            await self._upkeep_done((agent_id, session_id))
            if delete:
                folder = self._workspace.session(agent_id, session_id).parent
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def release(self, chat_id: str | None = None) -> None:
        """Close the idle processes of a chat, or all of them."""
        keys = [key for key, process in self._idle.items() if chat_id in (None, process.plan.chat_id)]
        for key in keys:
            self._retire(key)
        await asyncio.gather(*map(self._upkeep_done, keys if chat_id else list(self._upkeep)))
