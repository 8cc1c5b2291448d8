"""What features may ask of the bots. Every adapter registers one, and whichever is found serves them all."""

from adapters.core.errors import PlatformError
from adapters.core.link import conversation_at
from adapters.core.messages import DM
from adapters.core.platform import MakesTopics
from hub.api import ClawError, Hub
from hub.api.bots import Bots, Shown


class RunningBots(Bots):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    async def show(self, reply_to: str, chat_id: str) -> bool:
        found = conversation_at(self._hub, reply_to)
        if not found:
            return False
        link, conversation = found
        if link.conversations.showing(chat_id) not in (None, conversation):
            return False
        await link.conversations.map(conversation, chat_id)
        return True

    def where_shown(self, reply_to: str, chat_id: str) -> Shown:
        if not (found := conversation_at(self._hub, reply_to)):
            return "nowhere"
        link, conversation = found
        holder = link.conversations.showing(chat_id)
        if holder == conversation:
            return "here"
        if holder == DM:
            return "in the DM"
        return "elsewhere" if holder else "nowhere"

    def can_make_topic(self, reply_to: str) -> bool:
        found = conversation_at(self._hub, reply_to)
        if not found:
            return False
        link, conversation = found
        platform = link.connection.current
        return isinstance(platform, MakesTopics) and platform.can_make_topic(conversation)

    async def make_topic(self, reply_to: str, chat_id: str, title: str) -> None:
        found = conversation_at(self._hub, reply_to)
        if not (found and self.can_make_topic(reply_to)):
            raise ClawError("The bot can't open a topic here.")
        link, beside = found
        link.conversations.require_movable(chat_id)
        platform = link.connection.current
        assert isinstance(platform, MakesTopics)
        try:
            topic = await platform.make_topic(beside, title)
        except PlatformError as error:
            raise ClawError(f"The topic could not be opened: {str(error).rstrip('.')}.") from None
        await link.conversations.map(topic, chat_id)
