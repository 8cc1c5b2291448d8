"""Joins background work to the hub, and bounds the turns that it leads to."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.api import Chat, ClawError, Command, Hub, Plan
from hub.features.background.watcher import KEY, Watcher

MOST_UNASKED_TURNS = 20  # in a row, in one chat


class _UnaskedTurns:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    @asynccontextmanager
    async def bounded(self, chat: Chat, plan: Plan) -> AsyncIterator[None]:
        assert chat.turn
        first = chat.turn.messages[0]
        is_unasked = first.own_turn or KEY in first.extra
        if is_unasked:
            self._counts[chat.id] += 1
        elif first.from_owner:
            del self._counts[chat.id]
        if is_unasked and self._counts[chat.id] > MOST_UNASKED_TURNS:
            raise ClawError(
                f"The agent has gone on by itself {MOST_UNASKED_TURNS} times in a row, so it was stopped. "
                "Write to it if it should go on."
            )
        yield


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    watcher = Watcher(hub)
    hooks = hub.hooks
    with (
        hooks.process.using(watcher.tag),
        hooks.settled.using(watcher.after_turn),
        hooks.keeps_process.using(watcher.keeps),
        hooks.stopping.using(watcher.stop_chat),
        hooks.status.using(watcher.status),
        hooks.tasks.using(watcher),
        hooks.around_run.using(_UnaskedTurns().bounded),
        hub.commands.using(Command("keep-task", "", watcher.keep_longer)),
    ):
        async with hub.supervisor.keep("background work", watcher.run, quiet=True):
            yield
