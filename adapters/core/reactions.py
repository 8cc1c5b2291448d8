"""The marks on the owner's messages. They go one at a time, so that a backlog takes no connection from the answers."""

import asyncio

from adapters.core.connection import Connection
from adapters.core.errors import PlatformError
from adapters.core.platform import MarksJoined


class Reactions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._reacting = asyncio.Lock()

    async def mark(self, conversation: str, message_id: str, joined: bool = False) -> None:
        """As stored, or as having joined the running turn."""
        async with self._reacting:
            platform = await self._connection.platform()
            try:
                if not joined:
                    await platform.react(conversation, message_id)
                elif isinstance(platform, MarksJoined):
                    await platform.react_joined(conversation, message_id)
            except PlatformError as error:  # to press on through a rate limit would lengthen it for the answers too
                await asyncio.sleep(error.after or 0)
