"""What the parts of one running adapter share."""

from dataclasses import dataclass, field

from adapters.core.config import AdapterConfig
from adapters.core.connection import Connection
from adapters.core.conversations import Conversations
from adapters.core.reactions import Reactions
from adapters.core.receipts import Receipts
from adapters.core.state import Store
from hub.api import Hub, Signal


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
    request_shown: Signal = field(default_factory=Signal)

    def key_of(self, conversation: str, message_id: str) -> str:
        """The key under which the hub stores a received message."""
        return f"{self.name}:{self.store.state.bot_id}:{conversation}:{message_id}"


def running_links(hub: Hub) -> list[Link]:
    return [each for each in hub.hooks.features if isinstance(each, Link)]


def conversation_at(hub: Hub, reply_to: str) -> tuple[Link, str] | None:
    """The bot and the conversation that a message's `reply_to` names."""
    for link in running_links(hub):
        if conversation := link.conversations.addressed(reply_to):
            return link, conversation
    return None
