"""Shows that a turn is running: the typing sign, and for one that lasts, a silent message with a Stop button.

Nothing here can delay or fail the answer.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from adapters.core.buttons import stop_key
from adapters.core.errors import PlatformError, Refused, TryAgain
from adapters.core.link import Link
from adapters.core.messages import Outgoing
from adapters.core.pieces import nonce
from adapters.core.receipts import Receipt
from adapters.core.retry import Retry
from adapters.markdown import render
from hub.api import Chat, Health, Message, Phase, TurnView, at_most, cancel, paragraphs, quoted

TYPING_AFTER = 0.2  # seconds; a quicker answer needs no sign, which would outlast it
MESSAGE_AFTER = 3
CLOCK_EVERY = 15  # how often the message is edited when only the time has changed
SLOWING = 20  # edits are a twentieth of the message's age apart, up to CLOCK_EVERY
TEXT_SHOWN = 1000  # characters
STEPS_SHOWN = 8
ACTIONS_SHOWN = 3
STEP_MARKS = {"todo": "☐", "doing": "▸", "done": "✓"}


class _WatchedTurn:
    """The latest view of one turn."""

    def __init__(self, chat_id: str, view: TurnView) -> None:
        self.chat_id = chat_id
        self.view = view
        self.ending = asyncio.Event()
        self.update(view)

    def update(self, view: TurnView | None) -> None:
        """`view` is of whichever turn the chat has now."""
        if view and view.number == self.view.number:
            self.view = view
        if self.view.ending or self.view is not view:
            self.ending.set()


class Progress:
    def __init__(self, link: Link, delivery: Health) -> None:
        self._link = link
        self._delivery = delivery
        self._shown = link.store.state.progress
        self._next_write = 0.0  # shared by all turns, as the platform's budget is
        self._writing = asyncio.Lock()
        self._tasks: dict[asyncio.Task[None], _WatchedTurn] = {}

    async def watch(self, chat: Chat) -> None:
        turn: _WatchedTurn | None = None
        try:
            async for _ in chat.changed.watch():
                view = chat.turn
                if turn:
                    before = turn.view
                    turn.update(view)
                    self._mark_joined(turn.view.messages[len(before.messages) :])
                if view and not (turn and turn.view.number == view.number):
                    turn = _WatchedTurn(chat.id, view)
                    self._begin(turn)
        finally:
            if turn:
                turn.ending.set()

    def _mark_joined(self, messages: Sequence[Message]) -> None:
        link = self._link
        for message in messages:
            conversation = link.conversations.addressed(message.reply_to)
            prefix = link.key_of(conversation or "", "")
            if conversation and message.key.startswith(prefix):
                message_id = message.key.removeprefix(prefix)
                link.hub.supervisor.spawn(link.reactions.mark(conversation, message_id, joined=True))

    def _begin(self, turn: _WatchedTurn) -> None:
        if conversation := self._link.conversations.destination(turn.chat_id, turn.view.reply_to):
            task = self._link.hub.supervisor.spawn(self._show(turn, conversation))
            self._tasks[task] = turn
            task.add_done_callback(self._tasks.pop)

    async def remove_stranded(self) -> None:
        """Delete the progress messages of turns that a crash cut off."""
        for conversation, message_id in list(self._shown):
            await self._remove(conversation, message_id)

    @property
    def idle(self) -> bool:
        return not self._tasks

    async def close(self) -> None:
        await cancel(*self._tasks)

    async def _show(self, turn: _WatchedTurn, conversation: str) -> None:
        if await _ends(turn, within=TYPING_AFTER):
            return
        typing = self._link.hub.supervisor.spawn(self._keep_typing(turn, conversation))
        try:
            if await _ends(turn, within=MESSAGE_AFTER):
                return
            message_id = await self._keep_message(turn, conversation)
            await turn.ending.wait()
            if message_id:
                await self._remove(conversation, message_id)
        finally:
            await cancel(typing)

    async def _keep_typing(self, turn: _WatchedTurn, conversation: str) -> None:
        pause = 0.0
        while not await _ends(turn, within=pause):
            platform = await self._link.connection.platform()
            pause = TYPING_AFTER
            if turn.view.phase is Phase.RUNNING and not turn.ending.is_set():
                running = sum(each.view.phase is Phase.RUNNING for each in self._tasks.values())
                pause = platform.limits.typing_seconds * running  # they share one budget
                try:
                    await platform.typing(conversation)
                except PlatformError as error:
                    pause = max(pause, error.after or 0)

    async def _keep_message(self, turn: _WatchedTurn, conversation: str) -> str:
        """Keep the message up to date until the turn ends. Gives its id, if it came to be."""
        message_id = ""
        written = ""
        written_at = 0.0
        pause = 0.0
        shown_since = time.monotonic()
        while not await _ends(turn, within=pause):
            pause = 0.5
            content = self._link.conversations.heading(turn.chat_id, conversation) + described(turn.view)
            stale = content != written or time.monotonic() - written_at >= CLOCK_EVERY
            if not stale or self._delivery.problem or not self._link.connection.working:  # answers come first
                continue
            async with self._writing:
                if await _ends(turn, within=self._next_write - time.monotonic()):
                    break
                try:
                    message_id = await self._write(turn, conversation, message_id)
                    written = content
                    written_at = time.monotonic()
                    pause = max(pause, min((written_at - shown_since) / SLOWING, CLOCK_EVERY))
                except TryAgain as error:
                    self._next_write = max(self._next_write, time.monotonic() + (error.after or 0))
                    if error.maybe_done and not message_id:
                        break  # a second try could leave two
                except PlatformError:
                    break  # the owner has deleted it, say
        return message_id

    async def _write(self, turn: _WatchedTurn, conversation: str, message_id: str) -> str:
        platform = await self._link.connection.platform()
        heading = self._link.conversations.heading(turn.chat_id, conversation)
        text = f"{heading}⏳ {_elapsed(time.time() - turn.view.began)} · {described(turn.view)}"
        piece = (await asyncio.to_thread(render, text, platform.dialect)).pieces[0]
        message = Outgoing(piece, nonce(turn.view.id, turn.view.began), (stop_key(turn.chat_id),), silent=True)
        try:
            if message_id:
                await platform.edit(conversation, message_id, message)
                return message_id
            message_id = await platform.send(conversation, message)
        finally:
            self._next_write = time.monotonic() + platform.limits.edit_seconds
        self._shown.append((conversation, message_id))
        self._link.hub.supervisor.spawn(self._link.store.save())
        if chat := self._link.hub.chats.get(turn.chat_id):
            receipt = Receipt(self._link.store.state.bot_id, conversation, message_id)
            await asyncio.to_thread(self._link.receipts.add, chat, receipt)
        return message_id

    async def _remove(self, conversation: str, message_id: str) -> None:
        async def delete() -> None:
            await (await self._link.connection.platform()).delete(conversation, message_id)

        with suppress(Refused):
            await Retry(Health(f"{self._link.name} progress"))(delete)
        with suppress(ValueError):  # a change of bot empties the list
            self._shown.remove((conversation, message_id))


async def _ends(turn: _WatchedTurn, within: float) -> bool:
    async with at_most(within):
        await turn.ending.wait()
    return turn.ending.is_set()


def described(turn: TurnView) -> str:
    """All of the progress message but its clock. The agent's text is last, as it may hold an open code block."""
    room_for_text = TEXT_SHOWN // 2 if turn.checklist else TEXT_SHOWN
    return paragraphs(_doing(turn), _checklist(turn), _last_actions(turn), _so_far(turn.text, room_for_text))


def _checklist(turn: TurnView) -> str:
    """Of a long one, the steps around the first that is not done."""
    steps = turn.checklist
    current = next((index for index, step in enumerate(steps) if step.state != "done"), len(steps))
    start = max(0, min(current - 2, len(steps) - STEPS_SHOWN))
    lines = [f"{STEP_MARKS[step.state]} {_literal(step.text)}" for step in steps[start : start + STEPS_SHOWN]]
    if len(steps) > STEPS_SHOWN:
        lines.append(f"{sum(step.state == 'done' for step in steps)} of {len(steps)} steps done")
    return "\n".join(lines)


def _literal(text: str) -> str:
    """The start of a text, on one line, as Markdown that shows it as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda sign: f"&#{ord(sign[0])};", quoted(text)[1:-1])


def _last_actions(turn: TurnView) -> str:
    earlier = turn.actions[:-1] if turn.actions[-1:] == (turn.tool,) else turn.actions
    return "\n".join(f"↳ {quoted(title)}" for title in earlier[-ACTIONS_SHOWN:] if title.strip())


def _doing(turn: TurnView) -> str:
    if turn.phase is Phase.ASKING:
        return "Waiting for your answer"
    if turn.phase is Phase.QUEUED:
        return "Waiting for another run to end"
    return quoted(turn.tool, 120) if turn.tool.strip() else "Working"


def _so_far(text: str, longest: int) -> str:
    hidden = text[:-longest]
    end = text[-longest:]
    if not hidden:
        return end
    return f"```\n…{end}" if hidden.count("```") % 2 else f"…{end}"


def _elapsed(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
