"""Takes the owner to another chat, in whichever front end they are using."""

from collections.abc import Sequence

from hub.api import Button, ClawError, Hub, Invocation, Reply, paragraphs
from hub.api.bots import Bots


def bots_of(hub: Hub) -> Bots | None:
    try:
        return hub.get(Bots)
    except ClawError:  # none is set up
        return None


async def switch(
    hub: Hub, call: Invocation, chat_id: str, text: str, buttons: Sequence[Button] = (), opening: str = ""
) -> Reply:
    """`opening` comes before the text, if the conversation did go to that chat."""
    bots = bots_of(hub)
    reply_to = call.message.reply_to
    if bots and reply_to and not await bots.show(reply_to, chat_id):
        opening = ""
        if bots.where_shown(reply_to, chat_id) == "in the DM":
            text = paragraphs(text, f"`{chat_id}` is open in the DM, so write to it there.")
        else:
            text = paragraphs(text, f"`{chat_id}` belongs to another conversation, so write to it there.")
            buttons = [*buttons, Button("Move it here", f"/chat move {chat_id}")]
    return Reply(paragraphs(opening, text), buttons, opens_chat=chat_id)


async def lead_back(hub: Hub, call: Invocation, left_id: str, chat_id: str) -> bool:
    """Switch the conversation only if it is still in the chat that is left. Whether it is then in the other."""
    bots = bots_of(hub)
    reply_to = call.message.reply_to
    if not (bots and reply_to):
        return True
    if bots.where_shown(reply_to, left_id) == "here":
        return await bots.show(reply_to, chat_id)
    return bots.where_shown(reply_to, chat_id) == "here"


def topic_offer(hub: Hub, call: Invocation, chat_id: str) -> list[Button]:
    """For a chat that is new. The button's press comes to the chat that the owner is leaving."""
    bots = bots_of(hub)
    if not (bots and bots.can_make_topic(call.message.reply_to)):
        return []
    return [Button("Give it its own topic", f"/project topic {chat_id}")]


async def make_topic(hub: Hub, call: Invocation, chat_id: str) -> str:
    """The conversation in which it was asked for goes back to the chat that it showed before."""
    bots = bots_of(hub)
    reply_to = call.message.reply_to
    if not (bots and bots.can_make_topic(reply_to)):
        raise ClawError("No topic or thread can be made from here.")
    if chat_id == call.chat.id:
        raise ClawError("Switch this conversation to another chat first, or it would be left without one.")
    await bots.show(reply_to, call.chat.id)
    try:
        await bots.make_topic(reply_to, chat_id, chat_id)
    except ClawError as error:
        raise ClawError(f"{error} This conversation is back in the chat `{call.chat.id}`.") from error
    return f"`{chat_id}` has its own topic now. This conversation is back in the chat `{call.chat.id}`."
