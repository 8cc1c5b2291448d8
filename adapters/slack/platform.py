"""What Slack does differently."""

import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from adapters.core.clock import ServiceClock
from adapters.core.errors import TryAgain
from adapters.core.messages import Key, MenuItem, Outgoing, Upload
from adapters.core.platform import Inbox, Limits
from adapters.markdown import Piece
from adapters.markdown.slack import SLACK, escaped, rich_text
from adapters.slack.client import Api, open_api
from adapters.slack.config import SlackConfig
from adapters.slack.reading import PREFIX, id_of, ts_of
from adapters.slack.receiver import Receiver
from hub.api import Json

BUTTONS_IN_A_BLOCK = 25
LONGEST_LABEL = 75
EDITED_TEXT = 800  # characters. An edit's `text` may have only 4,000, escaped; its blocks show the whole


class Slack:
    dialect = SLACK
    limits = Limits(
        upload_bytes=1000 * 10**6,
        download_bytes=1000 * 10**6,
        split_length=2000,  # a message over 4,000 characters may be cut, at a line's end
        typing_seconds=3600,
        edit_seconds=3,  # about 50 edits a minute are allowed
        reconnect_seconds=60,
        ordered_ids=True,
        command_prefix=PREFIX,
    )
    _api: Api

    def __init__(self, config: SlackConfig) -> None:
        self._config = config
        self.clock = ServiceClock()
        self._unused_address = ""

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[str]:
        async with open_api(self._config, self.clock) as self._api:
            self._unused_address = await self._api.socket_address()  # which proves the second token
            await self._api.open_dm()
            yield self._api.bot_id

    async def receive(self, inbox: Inbox) -> None:
        try:
            for number in itertools.count():
                address = self._unused_address or await self._api.socket_address()
                self._unused_address = ""
                await Receiver(self._api, inbox).run(address, after_outage=number == 0)
        except TryAgain as fault:
            fault.still_connected = True  # sending does not need the socket
            raise

    async def send(self, conversation: str, message: Outgoing) -> str:
        if isinstance(message.body, Upload):
            return await self._share(conversation, message.body, message.keys)
        channel, thread = self._api.address(conversation)
        sent = await self._api.call(
            "chat.postMessage",
            channel=channel,
            thread_ts=thread,
            text=escaped(message.body.plain),  # for the notification, and for quoting a reply
            blocks=_blocks(message),
            mrkdwn=False,
            unfurl_links=False,  # or Slack would fetch whatever an agent links to
            unfurl_media=False,
        )
        return id_of(sent["ts"])

    async def _share(self, conversation: str, upload: Upload, keys: tuple[Key, ...]) -> str:
        """Slack does not say which message holds the file, so buttons need one of their own."""
        channel, thread = self._api.address(conversation)
        file_id = await self._api.upload(upload.path, upload.name)
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": file_id, "title": upload.name}],
            channel_id=channel,
            thread_ts=thread,
            initial_comment=escaped(upload.caption) or None,
        )
        if keys:
            return await self.send(conversation, Outgoing(Piece(upload.name, upload.name), keys=keys))
        return file_id

    async def edit(self, conversation: str, message_id: str, message: Outgoing) -> None:
        assert isinstance(message.body, Piece)
        text = escaped(message.body.plain[:EDITED_TEXT])
        channel, _ = self._api.address(conversation)
        await self._api.call("chat.update", channel=channel, ts=ts_of(message_id), text=text, blocks=_blocks(message))

    async def delete(self, conversation: str, message_id: str) -> None:
        channel, _ = self._api.address(conversation)
        await self._api.call("chat.delete", channel=channel, ts=ts_of(message_id))

    async def react(self, conversation: str, message_id: str) -> None:
        await self._add_reaction(conversation, message_id, "eyes")

    async def react_joined(self, conversation: str, message_id: str) -> None:
        await self._add_reaction(conversation, message_id, "ok_hand")

    async def _add_reaction(self, conversation: str, message_id: str, name: str) -> None:
        channel, _ = self._api.address(conversation)
        await self._api.call("reactions.add", channel=channel, timestamp=ts_of(message_id), name=name)

    async def typing(self, conversation: str) -> None:
        """Slack has no typing sign for a bot's DM."""

    async def download(self, ref: str, target: Path) -> None:
        await self._api.download(ref, target)

    async def set_menu(self, items: Sequence[MenuItem]) -> None:
        """Slack's slash commands belong to the whole workspace, and do not work in threads."""

    def can_make_topic(self, beside: str) -> bool:
        return True

    async def make_topic(self, beside: str, title: str) -> str:
        channel, _ = self._api.address(beside)
        text = f"{title}\nWrite in this message's thread to work there."
        parent = await self.send(channel, Outgoing(Piece(text, text)))
        return f"{channel}/{ts_of(parent)}"


def _blocks(message: Outgoing) -> list[Json]:
    assert isinstance(message.body, Piece)
    blocks = [rich_text(message.body.plain if message.simple else message.body.markup)]
    buttons = [_button(number, key) for number, key in enumerate(message.keys)]
    for start in range(0, len(buttons), BUTTONS_IN_A_BLOCK):
        blocks.append({"type": "actions", "elements": buttons[start : start + BUTTONS_IN_A_BLOCK]})
    return blocks


def _button(number: int, key: Key) -> Json:
    label = key.label if len(key.label) <= LONGEST_LABEL else f"{key.label[: LONGEST_LABEL - 1]}…"
    text = {"type": "plain_text", "text": label, "emoji": False}
    return {"type": "button", "action_id": f"key{number}", "text": text, "value": key.data}
