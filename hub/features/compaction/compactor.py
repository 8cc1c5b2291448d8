"""Decides when a conversation is too long, and moves its chat to a new session."""

import asyncio
import logging
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from hub.api import (
    Agent,
    Chat,
    ClawError,
    Hub,
    Json,
    Limits,
    Notice,
    Settled,
    Usage,
    counted,
    current_session,
    editing,
    keeps_conversation,
    resolve,
    transcripts,
    write_json,
)
from hub.api.memory import SUMMARY, Memories
from hub.features.compaction import summary
from hub.features.compaction.recollection import Recollection, opening_path, read_recollection
from hub.features.compaction.settings import Compaction, compaction_of

log = logging.getLogger(__name__)
CHARACTERS_A_TOKEN = 4


class Compactor:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.busy: set[tuple[str, str]] = set()  # (chat, agent)
        # A conversation grows no faster than its log, so it needs no measuring until the log reaches this offset.
        self._safe_until: dict[tuple[str, str], tuple[tuple[str, int], int]] = {}

    @contextmanager
    def _claim(self, chat: Chat, agent: Agent) -> Iterator[None]:
        self.busy.add((chat.id, agent.id))
        try:
            yield
        finally:
            self.busy.discard((chat.id, agent.id))

    async def after_turn(self, chat: Chat, settled: Settled) -> None:
        plan = settled.plan
        if not plan or plan.agent.id != plan.for_agent_id or not keeps_conversation(plan.agent):
            return
        agent = plan.agent
        session_id = plan.for_session_id
        if (chat.id, agent.id) in self.busy or chat.settings.parent:
            return
        if session_id != current_session(chat.workspace, chat.id, agent.id):
            return
        try:
            settings = compaction_of(agent)
            if settings.enabled:
                await self._if_too_long(chat, agent, session_id, settings, settled.result.usage or Usage())
        except ClawError as error:
            key = f"compaction:{chat.id}:{session_id}:{zlib.crc32(str(error).encode(errors='replace'))}"
            await tell_failure(chat, error, key)

    async def _if_too_long(self, chat: Chat, agent: Agent, session_id: str, settings: Compaction, usage: Usage) -> None:
        reported = usage.context_tokens
        most_tokens = settings.token_limit(usage.context_window)
        most_bytes = settings.max_bytes if reported else min(settings.max_bytes, most_tokens * CHARACTERS_A_TOKEN)
        basis = (session_id, most_bytes)
        end = chat.log.end
        known, safe_until = self._safe_until.get((chat.id, agent.id), (basis, most_bytes))
        if (reported or 0) <= most_tokens and end <= (safe_until if known == basis else most_bytes):
            return
        conversation = await self.read(chat, agent, session_id)
        text = conversation.text
        size = len(text.encode(errors="replace"))
        self._safe_until[chat.id, agent.id] = basis, end + most_bytes - size
        too_long = size > settings.max_bytes or (reported or len(text) / CHARACTERS_A_TOKEN) > most_tokens
        if too_long and conversation.entries >= max(settings.min_entries, 1):
            await self.compact(chat, agent, conversation)

    async def read(self, chat: Chat, agent: Agent, session_id: str) -> Recollection:
        return await asyncio.to_thread(read_recollection, chat.workspace, chat.id, agent, session_id)

    async def compact(self, chat: Chat, agent: Agent, conversation: Recollection) -> None:
        """Turns go on in the old session meanwhile, and the new one is told of them."""
        old = conversation.session_id
        new = str(uuid.uuid4())
        settings = compaction_of(agent)
        if (chat.id, agent.id) in self.busy or current_session(chat.workspace, chat.id, agent.id) != old:
            return
        windows = (turn.result.usage.context_window for turn in conversation.turns if turn.result.usage)
        window = next(filter(None, windows), summary.ROOM)
        recent, older = conversation.split(settings.keep_turns, min(transcripts.BUDGET, window))
        with self._claim(chat, agent):
            try:
                writer = agent
                if settings.agent:
                    writer = resolve(chat.workspace, settings.agent).within(Limits.of(agent.settings))
                seconds = settings.timeout_ms / 1000
                text = await summary.summarise(self._hub, chat.id, writer, conversation.summary, older, window, seconds)
                form = "a summary"
            except ClawError as error:
                if not self._hub.running:  # what stops the hub may have ended the run too; a later turn tries again
                    return
                text = summary.excerpt(conversation.summary, older)
                form = f"an excerpt (summarising failed: {' '.join(str(error).split())[:200].rstrip('.')})"
            sessions = sorted({old, *(turn.session_id for turn in recent)})
            opening = {"chatId": chat.id, "summary": text, "sessions": sessions, "after": older[0].end}
            if chat.log.closed or not await asyncio.to_thread(_switch, chat, agent.id, old, new, opening):
                return
        try:
            await self._hub.get(Memories).add(agent.id, text, [SUMMARY, chat.id[:100]], importance=1)
        except ClawError as error:  # the new session has it all the same
            log.warning("A summary could not be stored as a memory: %s", error)
        kept = f" and the last {counted(len(recent), 'turn')}" if recent else ""
        text = f"The conversation was compacted. It goes on with {form}{kept}."
        await chat.notify(Notice(text, source="compaction"))
        await self._hub.sessions.discard(agent.id, old)


async def tell_failure(chat: Chat, error: ClawError, key: str = "") -> None:
    await chat.notify(Notice(f"The conversation can't be compacted. {error}", source="compaction", key=key))


def _switch(chat: Chat, agent_id: str, old: str, new: str, opening: Json) -> bool:
    """False if the chat has left that session meanwhile, as with /new."""
    with editing(chat.workspace.chat_settings(chat.id)) as file:
        if current_session(chat.workspace, chat.id, agent_id) != old:
            return False
        write_json(opening_path(chat.workspace, agent_id, new), opening)
        file["sessions"] = (file.get("sessions") or {}) | {agent_id: new}
    return True
