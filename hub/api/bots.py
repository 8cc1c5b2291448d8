"""The conversations of the chat apps' bots: `hub.get(Bots)`. A message's `reply_to` names its conversation."""

from typing import Literal, Protocol

Shown = Literal["here", "in the DM", "elsewhere", "nowhere"]


class Bots(Protocol):
    async def show(self, reply_to: str, chat_id: str) -> bool:
        """Switch the conversation that `reply_to` names to that chat. False if it is no bot's."""

    def where_shown(self, reply_to: str, chat_id: str) -> Shown:
        """Which of that bot's conversations has the chat. No other can take it from the DM."""

    def can_make_topic(self, reply_to: str) -> bool: ...

    async def make_topic(self, reply_to: str, chat_id: str, title: str) -> None:
        """Open a new topic or thread that shows the chat. A ClawError says why that failed."""
