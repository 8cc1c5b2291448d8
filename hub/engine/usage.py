"""Adds up tokens and cost by day, and holds the daily budget."""

import asyncio
import json
from collections.abc import Sequence
from datetime import datetime

from hub.drivers.contract import Usage
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError
from hub.runtime.supervisor import Supervisor
from hub.workspace import dates
from hub.workspace.files import Json, read_json, write_bytes
from hub.workspace.paths import Workspace
from hub.workspace.settings import settings

DAYS_KEPT = 400
NOTHING: Json = {"turns": 0, "inputTokens": 0, "outputTokens": 0, "costUsd": 0.0}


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


class Ledger:
    def __init__(self, workspace: Workspace, supervisor: Supervisor) -> None:
        self._workspace, self._supervisor = workspace, supervisor
        self._file = workspace.state / "usage.json"
        self.days: dict[str, Json] = read_json(self._file)  # by ISO date, oldest first, each shaped like NOTHING
        self._dirty, self._saving = False, asyncio.Lock()

    def _date(self) -> str:
        return datetime.now(dates.zone(self._workspace)).date().isoformat()

    @property
    def today(self) -> Json:
        return NOTHING | self.days.get(self._date(), {})

    def add(self, turn: Turn) -> None:
        if turn.agent:
            self.spend(total(turn.usages) if turn.usages else None, turns=1)

    def spend(self, usage: Usage | None, turns: int) -> None:
        usage = usage or Usage()
        more = (turns, usage.input_tokens, usage.output_tokens, usage.cost_usd or 0)
        today = self.today
        self._change({name: today[name] + amount for name, amount in zip(NOTHING, more, strict=True)})

    def override(self) -> None:
        """Lift the budget until the day ends."""
        self._change({"overridden": True})

    def _change(self, changes: Json) -> None:
        self.days[self._date()] = self.today | changes
        if not self._dirty:
            self._dirty = True
            self._supervisor.spawn(self._save_soon())

    async def _save_soon(self) -> None:
        await asyncio.sleep(0.5)  # out of the way of the answer's own writes
        await self._supervisor.until_stored(self.save)

    async def save(self) -> None:
        async with self._saving:
            self._dirty = False
            if self.days:
                kept = dict(sorted(self.days.items())[-DAYS_KEPT:])
                await asyncio.to_thread(write_bytes, self._file, json.dumps(kept).encode())

    def require_budget(self) -> None:
        budget = settings(self._workspace).daily_budget_usd
        if budget is not None and (today := self.today)["costUsd"] >= budget and not today.get("overridden"):
            raise OverBudget(
                f"Today's budget of ${budget:.2f} is used up (${today['costUsd']:.2f} spent), so this was not run. "
                "`/usage override` lifts it until midnight."
            )
