"""For a plug-in that changes a chat's folder itself: `hub.get(Undo)`."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from hub.api.chat import Chat


class Undo(Protocol):
    def covering(self, chat: Chat) -> AbstractAsyncContextManager[None]:
        """What the block changes counts as a turn of that chat's, if its folder can have snapshots."""
