"""What the parts of one running adapter share."""

from dataclasses import dataclass

from adapters.core.config import AdapterConfig
from adapters.core.connection import Connection
from adapters.core.conversations import Conversations
from adapters.core.reactions import Reactions
from adapters.core.receipts import Receipts
from adapters.core.state import Store
from hub.api import Hub


@dataclass(frozen=True)
class Link:
    hub: Hub
    name: str
    config: AdapterConfig
    store: Store
    connection: Connection
    conversations: Conversations
    receipts: Receipts
    reactions: Reactions

    def key_of(self, conversation: str, message_id: str) -> str:
        """The key under which the hub stores a received message."""
        return f"{self.name}:{self.store.state.bot_id}:{conversation}:{message_id}"
