"""Keeps the owner's messages where they were sent, when the chat is about to choose another agent, model or session."""

from collections import defaultdict
from collections.abc import Sequence

from hub.api.chat import Chat
from hub.api.values import Pending
from hub.chatlog.records import Address, Message
from hub.engine.batching import CLOCK_STEP
from hub.workspace.sessions import current_session


def changes(
    chat: Chat, earlier: Sequence[Pending], command: Message | None, with_session: bool
) -> dict[Address | None, list[str]]:
    """The messages whose address has to be stored, by that address. None lets them follow the chat."""
    found: defaultdict[Address | None, list[str]] = defaultdict(list)
    for pending in earlier:
        if pending.command:  # it may be /new, and what follows it belongs to a session that is not there yet
            with_session = False
        address = None
        if not _was_known_to_wait(pending, command):
            address = _address(chat, pending, with_session)
        if address != pending.address:
            found[address].append(pending.id)
    return found


def _was_known_to_wait(pending: Pending, command: Message | None) -> bool:
    if not (pending.announced_at and command):
        return bool(pending.announced_at)
    sent_at = command.sent_at + CLOCK_STEP if command.sent_at else command.stored_at
    return pending.announced_at <= min(sent_at, command.stored_at)


def _address(chat: Chat, pending: Pending, with_session: bool) -> Address:
    address = pending.address
    if not address:
        agent_id = pending.message.agent or chat.settings.default_agent
        address = Address(agent_id, chat.settings.agent_models.get(agent_id, ""))
    if with_session and not address.session:
        return Address(address.agent, address.model, current_session(chat.workspace, chat.id, address.agent))
    return address
