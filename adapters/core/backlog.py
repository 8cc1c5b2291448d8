"""Taking in what was sent while the bot was away."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from adapters.core.messages import Received
from hub.api import Hub


class CatchUp:
    """Holds turns back while a backlog comes in, since its last message may be /stop."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._hold: ExitStack | None = None
        self.is_behind = True

    def hold(self) -> None:
        if self.is_behind and not self._hold:
            self.hold_afresh()

    def hold_afresh(self) -> None:
        earlier = self._hold
        self._hold = ExitStack()
        self._hold.enter_context(self._hub.catching_up())
        if earlier:
            earlier.close()

    def hold_queued_work(self) -> None:
        """At a start. With nothing queued, no turn has to wait for the connection."""
        if any(chat.pending for chat in self._hub.chats.values()):
            self.hold()

    def end(self) -> None:
        """Turns start again, once any /stop that came has been carried out."""
        if self._hold:
            self._hub.supervisor.spawn(self._release(self._hold))
            self._hold = None

    async def _release(self, hold: ExitStack) -> None:
        with hold:
            while self._is_stop_due():
                await self._hub.changed.wait()

    def _is_stop_due(self) -> bool:
        names = {each.command for chat in self._hub.chats.values() for each in chat.pending}
        return any(command.stops and command.name in names for command in self._hub.commands)


@dataclass(frozen=True)
class Sifted:
    new: list[Received]
    doubtful: list[Received]


def sift(history: Sequence[Received], is_stored: Callable[[Received], bool]) -> Sifted:
    """Leave out what has been handled. Messages are taken in order, so a stored one vouches for all before it."""
    last_stored = max((index for index, each in enumerate(history) if is_stored(each)), default=-1)
    unknown = history[last_stored + 1 :]
    if not any(each.marked for each in unknown):
        return Sifted(list(unknown), [])
    # The bot has marked what the log does not hold, so the workspace is an older copy. A mark may also have failed.
    last_trace = max(index for index, each in enumerate(unknown) if each.marked or each.followed)
    return Sifted(list(unknown[last_trace + 1 :]), [each for each in unknown[: last_trace + 1] if not each.marked])
