"""Adds up tokens and cost by day, and holds the daily budget. `state/usage.json` is a cache of what the logs say."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Sequence
from datetime import date, datetime

from hub.chatlog import reader
from hub.chatlog.records import Result, Usage
from hub.runtime.errors import ClawError
from hub.runtime.supervisor import Supervisor
from hub.workspace import chats, dates
from hub.workspace.files import Json, read_json, write_bytes
from hub.workspace.paths import Workspace
from hub.workspace.settings import settings

log = logging.getLogger(__name__)
DAYS_KEPT = 400
_NOTHING: Json = {"turns": 0, "inputTokens": 0, "outputTokens": 0, "costUsd": 0.0}


class OverBudget(ClawError):
    pass


def total(usages: Sequence[Usage]) -> Usage:
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    return Usage(
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        sum(costs) if costs else None,
        usages[-1].context_tokens,
        usages[-1].context_window,
    )


class UsageBook:
    def __init__(self, workspace: Workspace, supervisor: Supervisor) -> None:
        self._workspace = workspace
        self._supervisor = supervisor
        self._file = workspace.state / "usage.json"
        self._dirty = False
        self._saving = asyncio.Lock()
        self.days: dict[str, Json] = {}
        try:
            self.days = _checked(read_json(self._file))
        except (ClawError, ValueError, TypeError, KeyError):
            log.warning("%s is damaged, so it is made again from the chats' logs.", self._file)
            self._rebuild()

    def _rebuild(self) -> None:
        oldest = time.time() - DAYS_KEPT * 86400
        for chat_id in chats.all_ids(self._workspace):
            with contextlib.suppress(OSError):  # that chat says so when it is used
                for stored in reader.backward(self._workspace.chat_log(chat_id), holding='"answeredBy"'):
                    result = stored.record
                    if isinstance(result, Result) and result.stored_at > oldest:
                        self._count(self._date(result.stored_at), result.usage or Usage(), turns=1)

    def _date(self, instant: float) -> str:
        return datetime.fromtimestamp(instant, dates.zone(self._workspace)).date().isoformat()

    @property
    def today(self) -> Json:
        return _NOTHING | self.days.get(self._date(time.time()), {})

    def add(self, usages: Sequence[Usage], turns: int) -> None:
        self._count(self._date(time.time()), total(usages) if usages else Usage(), turns)
        self._save_soon()

    def _count(self, day: str, usage: Usage, turns: int) -> None:
        counts = self.days.setdefault(day, dict(_NOTHING))
        counts["turns"] += turns
        counts["inputTokens"] += usage.input_tokens
        counts["outputTokens"] += usage.output_tokens
        counts["costUsd"] += usage.cost_usd or 0

    def override(self) -> None:
        self.days[self._date(time.time())] = self.today | {"overridden": True}
        self._save_soon()

    def _save_soon(self) -> None:
        async def later() -> None:
            await asyncio.sleep(0.5)  # out of the way of the answer's own writes
            await self._supervisor.until_stored(self.save)

        if not self._dirty:
            self._dirty = True
            self._supervisor.spawn(later())

    async def save(self) -> None:
        async with self._saving:
            self._dirty = False
            if self.days:
                kept = dict(sorted(self.days.items())[-DAYS_KEPT:])
                await asyncio.to_thread(write_bytes, self._file, json.dumps(kept).encode())

    def require_budget(self) -> None:
        budget = settings(self._workspace).daily_budget_usd
        if budget is None:
            return
        today = self.today
        if today["costUsd"] >= budget and not today.get("overridden"):
            raise OverBudget(
                f"Today's budget of ${budget:.2f} is used up (${today['costUsd']:.2f} spent), so this was not run. "
                "`/usage override` lifts it until midnight."
            )


def _checked(days: Json) -> dict[str, Json]:
    """Raises unless each key is a date, and each day has every count."""
    return {
        date.fromisoformat(day).isoformat(): counts
        | {name: type(zero)(counts[name]) for name, zero in _NOTHING.items()}
        for day, counts in days.items()
    }
