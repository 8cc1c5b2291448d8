"""The lines for `/status` and `/usage`, and one silent warning near each limit."""

import asyncio
import contextlib
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from hub.api import Chat, ClawError, Hub, Notice, Plan, Settled, dates, history, read_json, traits_of, write_json
from hub.api.agents import QuotaWindow

WARN_FROM = 0.9
_Windows = dict[str, tuple[QuotaWindow, ...]]  # by agent


class Gauges:
    def __init__(self, hub: Hub) -> None:
        self._workspace = hub.workspace
        self._file = hub.workspace.state / "quota.json"
        self._known: _Windows | None = None

    @property
    def _windows(self) -> _Windows:
        """A CLI reports them only when they change, so the last ones are kept."""
        if self._known is None:
            self._known = {}
            with contextlib.suppress(ClawError, ValidationError):
                if saved := read_json(self._file):
                    self._known = TypeAdapter(_Windows).validate_python(saved)
        return self._known

    async def note(self, chat: Chat, settled: Settled) -> None:
        if not (settled.plan and settled.quota):
            return
        agent_id = settled.plan.agent.id
        if self._windows.get(agent_id) != settled.quota:
            self._windows[agent_id] = settled.quota
            stored = TypeAdapter(_Windows).dump_python(self._windows, mode="json")
            await asyncio.to_thread(write_json, self._file, stored)
        for window in settled.quota:
            if WARN_FROM <= window.used < 1 and not chat.settings.parent:
                period = int(window.resets_at.timestamp()) // 3600 if window.resets_at else datetime.now(UTC).date()
                text = f"`{agent_id}` is near a limit. {self._line(window)}."
                key = f"quota:{agent_id}:{window.name}:{period}"
                await chat.notify(Notice(text, key=key, reply_to=settled.result.reply_to, silent=True))

    async def lines(self, chat: Chat) -> str:
        try:
            plan = chat.plan()
        except ClawError:  # the rest of the report says why
            return ""
        now = datetime.now(UTC)
        windows = [each for each in self._windows.get(plan.agent.id, ()) if not each.resets_at or each.resets_at > now]
        return "\n".join([await asyncio.to_thread(_context, chat, plan), *map(self._line, windows)])

    def _line(self, window: QuotaWindow) -> str:
        resets = f", until {dates.spoken(self._workspace, window.resets_at)}" if window.resets_at else ""
        return f"{window.name.capitalize()} use: {window.used:.0%}{resets}"


def _context(chat: Chat, plan: Plan) -> str:
    if not traits_of(plan.agent).warm:
        return ""
    turns = history.of_sessions(chat.log.path, plan.agent.id, [plan.session_id])
    usages = (turn.result.usage for turn in turns if not turn.result.answered_in)
    usage = next((each for each in usages if each), None)
    if not (usage and usage.context_tokens):
        return ""
    if not usage.context_window:
        return f"Context: {usage.context_tokens:,} tokens"
    share = usage.context_tokens / usage.context_window
    return f"Context: {share:.0%} full ({usage.context_tokens:,} of {usage.context_window:,} tokens)"
