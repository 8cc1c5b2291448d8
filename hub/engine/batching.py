"""Decides which waiting messages make the next turn, and when it may start. There is no I/O here."""

import itertools
from collections.abc import Callable, Collection, Sequence

from hub.api.values import Pending

LONGEST_BURST = 10.0  # seconds, or five holds if that is more
CLOCK_STEP = 1.0  # Telegram gives times in whole seconds


class Batcher:
    def __init__(self, is_command: Callable[[str], bool]) -> None:
        self._is_command = is_command

    def goes_alone(self, pending: Pending) -> bool:
        return self._is_command(pending.command)

    def closes_at(self, batch: Sequence[Pending]) -> float:
        """Until when another message could join."""
        last = batch[-1].message
        hold = 0 if self.goes_alone(batch[-1]) else last.hold_ms / 1000
        return min(last.stored_at + hold, batch[0].message.stored_at + max(LONGEST_BURST, 5 * hold))

    def joins(self, batch: Sequence[Pending], pending: Pending) -> bool:
        last = batch[-1].message
        message = pending.message
        return (
            last.hold_ms > 0
            and message.stored_at < self.closes_at(batch)
            # What piled up while the hub was down arrives at once, but was not sent at once.
            and message.sent_at - last.sent_at <= last.hold_ms / 1000 + CLOCK_STEP
            and message.from_owner
            and message.reply_to == last.reply_to
            and _recipient(pending) == _recipient(batch[-1])
            and not self.goes_alone(pending)
        )

    def batch_from(self, waiting: Sequence[Pending]) -> list[Pending]:
        batch = [waiting[0]]
        for pending in waiting[1:]:
            if self.joins(batch, pending):
                batch.append(pending)
            elif pending.message.from_owner and pending.message.reply_to == batch[0].message.reply_to:
                break
        return batch

    def next_batch(self, waiting: Sequence[Pending], together: Collection[str]) -> list[Pending]:
        """Work that is under way comes first, then what is to run together, then the oldest."""
        for pending in waiting:
            if pending.message.continues or pending.message.own_turn:
                return [pending]
        chosen = [pending for pending in waiting if pending.id in together]
        if not chosen:
            return self.batch_from(waiting)

        def fits(pending: Pending) -> bool:
            return _recipient(pending) == _recipient(chosen[0]) and not self.goes_alone(pending)

        return list(itertools.takewhile(fits, chosen)) or chosen[:1]


def _recipient(pending: Pending) -> tuple[object, ...]:
    return pending.message.agent, pending.message.session, pending.address


def unparked(waiting: Sequence[Pending], now: float) -> list[Pending]:
    """The owner's messages keep their order behind a parked one. Reminders pass it."""
    ready = []
    blocked = False
    for pending in waiting:
        if pending.parked_until > now:
            blocked = blocked or pending.message.from_owner
        elif not (blocked and pending.message.from_owner):
            ready.append(pending)
    return ready
