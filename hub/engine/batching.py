"""Decides which waiting messages make the next turn, and when it may start."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence

from hub.engine.messages import Message

LONGEST_BURST = 10.0  # seconds, or five holds if that is more
CLOCK_STEP = 1.0  # Telegram gives times in whole seconds


class Batcher:
    def __init__(self, is_command: Callable[[str], bool]) -> None:
        self._is_command = is_command

    def _alone(self, message: Message) -> bool:
        return message.typed and not message.more and self._is_command(message.text)

    def closes_at(self, batch: Sequence[Message]) -> float:
        """Until when another message could join."""
        first, last = batch[0], batch[-1]
        hold = 0 if self._alone(last) else last.hold_ms / 1000
        return min(last.stored_at + hold, first.stored_at + max(LONGEST_BURST, 5 * hold))

    def joins(self, batch: Sequence[Message], message: Message) -> bool:
        last = batch[-1]
        return (
            last.hold_ms > 0
            and message.stored_at < self.closes_at(batch)
            # What piled up while the hub was down arrives at once, but was not sent at once.
            and message.sent_at - last.sent_at <= last.hold_ms / 1000 + CLOCK_STEP
            and message.from_owner
            and (message.reply_to, message.agent, message.session) == (last.reply_to, last.agent, last.session)
            and not self._alone(message)
        )

    def batch_from(self, waiting: Sequence[Message]) -> list[Message]:
        batch = [waiting[0]]
        for message in waiting[1:]:
            if self.joins(batch, message):
                batch.append(message)
            elif message.from_owner and message.reply_to == batch[0].reply_to:
                break
        return batch

    def next_batch(self, waiting: Sequence[Message], gathered: Collection[str]) -> list[Message]:
        """A continuation comes first, then what /interrupt has gathered, then the oldest."""
        if continuation := next((message for message in waiting if message.continues), None):
            return [continuation]
        if together := [message for message in waiting if message.id in gathered]:
            first, *rest = together

            def fits(message: Message) -> bool:
                return (message.agent, message.session) == (first.agent, first.session) and not self._alone(message)

            return [first, *itertools.takewhile(fits, rest)] if fits(first) else [first]
        return self.batch_from(waiting)


def unparked(waiting: Sequence[Message], parked: Mapping[str, float], now: float) -> list[Message]:
    """The owner's messages keep their order behind a parked one. Reminders pass it."""
    ready, blocked = [], False
    for message in waiting:
        if parked.get(message.id, 0) > now:
            blocked = blocked or message.from_owner
        elif not (blocked and message.from_owner):
            ready.append(message)
    return ready
