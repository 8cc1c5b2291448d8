"""Which open requests the owner had been sent when they wrote a message. Only those can it answer."""

import time

from adapters.core.messages import Received
from adapters.core.platform import Limits
from adapters.core.state import ShownRequest, State
from hub.api import Hub


class Answerable:
    def __init__(self, hub: Hub, state: State) -> None:
        self._hub = hub
        self._state = state
        self._least_offset: float | None = None  # the service's clock is at least this far past the monotonic one
        self.is_prompt = False  # messages are taken in as they come

    def requests(self, received: Received, chat_id: str, limits: Limits) -> tuple[str, ...]:
        """Those of another chat don't count: a "yes" for one agent must not allow another's command."""
        return tuple(
            request_id
            for request_id, shown in self._state.requests.items()
            if request_id in self._hub.requests.open
            and (shown.chat_id, shown.conversation) == (chat_id, received.conversation)
            and self._came_after(received, shown, limits)
        )

    def is_one_on_its_way(self, chat_id: str) -> bool:
        """Whether the chat has an open request that the service has not confirmed yet."""
        opened = self._hub.requests.open.values()
        return any(each.chat_id == chat_id and each.id not in self._state.requests for each in opened)

    def note_time(self, received: Received) -> None:
        offset = received.sent_at.timestamp() - time.monotonic()
        self._least_offset = offset if self._least_offset is None else max(offset, self._least_offset)

    def _came_after(self, received: Received, shown: ShownRequest, limits: Limits) -> bool:
        if limits.ordered_ids:
            return received.id.isdecimal() and int(received.id) > int(shown.message_id) > 0
        if not self.is_prompt:  # it may have been held up for any length of time
            return False
        return self._least_offset is None or received.sent_at.timestamp() >= shown.sent_tick + self._least_offset
