"""Commands whose answer goes to whoever sent them. They are in the log, but in no conversation and no chat app."""

import uuid
from itertools import islice

from adapters.web.incoming import invalid
from hub.api import Chat, Hub, Message, NotFound, Result, Stored, reader, split_command

ADDRESS = "web:in-place"  # their `reply_to`, which no bot takes for its own. It also begins their keys
_NEARBY = 1000  # records within which an answer's command is looked for


async def run(hub: Hub, chat: Chat, command: str) -> Stored:
    """Gives the record of its outcome."""
    text = hub.commands.spelled(command)
    if not hub.commands.immediate(split_command(text)[0]):
        raise invalid("command", "give one of the hub's commands that skip the queue, such as /mode")
    offset = chat.log.end
    message = await chat.submit(Message(text, key=f"{ADDRESS}:{uuid.uuid4().hex}", typed=True, reply_to=ADDRESS))
    assert message
    async for stored in chat.log.follow(offset):
        if isinstance(stored.record, Result) and message.id in stored.record.message_ids:
            return stored
    raise NotFound("The chat was deleted before the command had an answer.")


def includes(chat: Chat, stored: Stored) -> bool:
    """Whether it is such a command or its answer. What one sets off, such as an agent's turn, is not."""
    record = stored.record
    if record.reply_to != ADDRESS:
        return False
    if not isinstance(record, Result):
        return record.key.startswith(ADDRESS)
    earlier = (each.record for each in islice(reader.backward(chat.log.path, stored.start), _NEARBY))
    return next((each.key for each in earlier if each.id == record.message_id), "").startswith(ADDRESS)
