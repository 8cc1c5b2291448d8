"""What Telegram does differently."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from telegram import (
    Bot,
    BotCommandScopeChat,
    BotCommandScopeChatMember,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputFile,
    LinkPreviewOptions,
    ReplyParameters,
    error,
)

from adapters.core.clock import ServiceClock
from adapters.core.config import AdapterConfig
from adapters.core.errors import PlatformError, Refused, TryAgain
from adapters.core.messages import DM, Key, MenuItem, Outgoing, Received, Upload
from adapters.core.platform import Inbox, Limits
from adapters.markdown import Piece
from adapters.markdown.telegram import TELEGRAM
from adapters.telegram.client import fetch, open_bot, translated
from adapters.telegram.flood import FloodWaits
from adapters.telegram.reading import UPDATE_KINDS, read
from hub.api import Json, cancel

POLL_SECONDS = 20
POLL_GRACE = 10  # a poll that takes this much longer has stalled
PREVIEW_EVERY = 1  # seconds between looks at what waits behind a message that is stuck


class Telegram:
    dialect = TELEGRAM
    limits = Limits(
        upload_bytes=50 * 1000 * 1000,
        download_bytes=20 << 20,
        split_length=2000,  # the apps cut at a line or word in the second half of the 4096
        typing_seconds=4,
        edit_seconds=4,  # edits share the budget of about 20 sends a minute
        retention_seconds=24 * 3600,
        reconnect_seconds=15,
        ordered_ids=True,
    )
    _bot: Bot

    def __init__(self, config: AdapterConfig) -> None:
        self._config = config
        self.clock = ServiceClock()
        self._contested = False  # by another poller, which ends only a poll that waits: a quick one proves nothing
        self._waits = FloodWaits()
        self._sign_waits = FloodWaits()  # typing and reactions have limits of their own, which must hold up no answer
        self._menu: list[tuple[str, str]] = []
        self._groups_with_menu: set[int] = set()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[str]:
        async with open_bot(self._config, self.clock) as self._bot:
            yield str(self._bot.id)

    async def receive(self, inbox: Inbox) -> None:
        """Asking for a higher offset is what confirms an update, so that comes only after it is stored."""
        offset = None
        catching_up = True
        while True:
            updates = await self._poll(offset, 0 if catching_up else POLL_SECONDS)
            previewing = asyncio.create_task(self._preview(inbox))
            try:
                for update in updates:
                    await self._pass_on(update, inbox, catching_up)
            finally:
                await cancel(previewing)
            # Ids can start again lower, so an offset is used once and never kept.
            offset = updates[-1]["update_id"] + 1 if updates else None
            self._contested = self._contested and catching_up and not updates
            catching_up = catching_up and bool(updates)
            if not (catching_up or self._contested):
                await inbox.alive()

    async def _preview(self, inbox: Inbox) -> None:
        """A poll with no offset confirms nothing."""
        while True:
            await asyncio.sleep(PREVIEW_EVERY)
            with suppress(PlatformError):
                for update in await self._poll(None, 0):
                    if received := self._read(update, inbox, catching_up=True):
                        inbox.preview(received)

    async def _poll(self, offset: int | None, seconds: int) -> list[Json]:
        """Not `get_updates`, which fails as a whole, and so for good, on one update that it cannot parse."""
        request = {"offset": offset, "timeout": seconds, "allowed_updates": UPDATE_KINDS}
        try:
            with self._errors():
                return list(await self._bot.do_api_request("getUpdates", request, read_timeout=seconds + POLL_GRACE))
        except (TryAgain, Refused) as fault:
            self._contested = "409" in str(fault)
            raise TryAgain(str(fault), after=fault.after, still_connected=True) from None

    def _read(self, update: Json, inbox: Inbox, catching_up: bool) -> Received | None:
        """None for history too."""
        received = read(update, self._bot, self.clock.now())
        # Dates are cut to whole seconds. Once the hub is known to be up, a message gets the benefit of that doubt.
        history_ends = inbox.since - timedelta(seconds=0 if inbox.first_start else 1)
        return None if received and catching_up and received.sent_at < history_ends else received

    async def _pass_on(self, update: Json, inbox: Inbox, catching_up: bool) -> None:
        received = self._read(update, inbox, catching_up)
        if not (received and await inbox.accept(received)):
            return
        if not received.private:
            await self._show_menu_in(self._address(received.conversation)["chat_id"])
        if press := update.get("callback_query"):
            with suppress(PlatformError), self._errors():  # it only stops the button's spinner
                await self._bot.answer_callback_query(press["id"], read_timeout=2, connect_timeout=2)

    async def send(self, conversation: str, message: Outgoing) -> str:
        options: dict[str, Any] = self._address(conversation) | {
            "reply_markup": _keyboard(message.keys),
            "reply_parameters": ReplyParameters(int(message.reply_to)) if message.reply_to else None,
            "disable_notification": message.silent,
        }
        with self._writing(conversation):
            if isinstance(message.body, Piece):
                return str((await self._bot.send_message(**options, **_text(message.body, message.simple))).id)
            return await self._upload(message.body, "file" if message.simple else message.body.kind, options)

    async def _upload(self, upload: Upload, kind: str, options: dict[str, Any]) -> str:
        options |= {"caption": upload.caption or None, "read_timeout": 120}
        with upload.path.open("rb") as file:
            data = InputFile(file, upload.name, read_file_handle=False)  # streamed, not held in memory
            if kind == "voice":
                duration = await asyncio.to_thread(_duration, upload.path)
                return str((await self._bot.send_voice(voice=data, duration=duration, **options)).id)
            if kind == "image":
                return str((await self._bot.send_photo(photo=data, **options)).id)
            return str((await self._bot.send_document(document=data, **options)).id)

    async def edit(self, conversation: str, message_id: str, message: Outgoing) -> None:
        assert isinstance(message.body, Piece)
        with self._writing(conversation):
            try:
                await self._bot.edit_message_text(
                    chat_id=self._address(conversation)["chat_id"],
                    message_id=int(message_id),
                    reply_markup=_keyboard(message.keys),
                    **_text(message.body, message.simple),
                )
            except error.BadRequest as refusal:
                if "not modified" not in refusal.message:
                    raise

    async def delete(self, conversation: str, message_id: str) -> None:
        with self._writing(conversation) as chat_id:
            await self._bot.delete_message(chat_id, int(message_id))

    async def react(self, conversation: str, message_id: str) -> None:
        await self._set_reaction(conversation, message_id, "👀")

    async def react_joined(self, conversation: str, message_id: str) -> None:
        await self._set_reaction(conversation, message_id, "👌")

    async def _set_reaction(self, conversation: str, message_id: str, emoji: str) -> None:
        with self._signalling(conversation) as chat_id:
            await self._bot.set_message_reaction(chat_id, int(message_id), emoji)

    async def typing(self, conversation: str) -> None:
        with self._signalling(conversation):
            await self._bot.send_chat_action(action="typing", **self._address(conversation))

    async def download(self, ref: str, target: Path) -> None:
        with self._errors():
            place = (await self._bot.get_file(ref)).file_path or ""
        if place.startswith("/"):  # a Bot API server on this machine, run with --local
            await asyncio.to_thread(shutil.copyfile, place, target)
        else:
            await fetch(self._config, place, target)

    async def set_menu(self, items: Sequence[MenuItem]) -> None:
        shown = {item.plain_name: item for item in items if re.fullmatch("[a-z0-9_]{1,32}", item.plain_name)}
        self._menu = [(name, item.help[:256] or name) for name, item in shown.items()][:100]
        self._groups_with_menu.clear()
        with self._errors():
            await self._bot.delete_my_commands()  # any menu that strangers would see
            await self._bot.set_my_commands(self._menu, BotCommandScopeChat(int(self._config.authorized_user_id)))

    async def _show_menu_in(self, group: int) -> None:
        """To the owner alone."""
        if self._menu and group not in self._groups_with_menu:
            self._groups_with_menu.add(group)
            scope = BotCommandScopeChatMember(group, int(self._config.authorized_user_id))
            with suppress(PlatformError), self._errors():
                await self._bot.set_my_commands(self._menu, scope, read_timeout=2, connect_timeout=2)

    def can_make_topic(self, beside: str) -> bool:
        address = self._address(beside)
        return bool(self._bot.bot.has_topics_enabled if address["chat_id"] > 0 else address["message_thread_id"])

    async def make_topic(self, beside: str, title: str) -> str:
        with self._writing(beside) as chat_id:
            topic = await self._bot.create_forum_topic(chat_id, title[:128])
        return f"{chat_id}/{topic.message_thread_id}"

    def _address(self, conversation: str) -> dict[str, Any]:
        chat, _, topic = (f"{self._config.authorized_user_id}/0" if conversation == DM else conversation).partition("/")
        return {"chat_id": int(chat), "message_thread_id": int(topic) or None}

    @contextmanager
    def _writing(self, conversation: str) -> Iterator[int]:
        """For a call that changes the messages of a Telegram chat, whose id it gives."""
        chat_id = self._address(conversation)["chat_id"]
        with self._waits.observed(chat_id), translated(self._bot.token, in_group=chat_id < 0):
            yield chat_id

    @contextmanager
    def _signalling(self, conversation: str) -> Iterator[int]:
        """The same for typing and reactions."""
        chat_id = self._address(conversation)["chat_id"]
        self._waits.require_over(chat_id)
        with self._sign_waits.observed(chat_id), self._errors():
            yield chat_id

    def _errors(self) -> AbstractContextManager[None]:
        return translated(self._bot.token)


def _text(piece: Piece, simple: bool) -> dict[str, Any]:
    # No previews: a bare `notes.md` looks like a web address, and Telegram would fetch whatever an agent links to.
    no_preview = {"link_preview_options": LinkPreviewOptions(is_disabled=True)}
    return no_preview | ({"text": piece.plain} if simple else {"text": piece.markup, "parse_mode": "HTML"})


def _duration(sound: Path) -> timedelta:
    """Telegram works it out only for a file of up to 1 MiB."""
    from tinytag import TinyTag, TinyTagException

    with suppress(TinyTagException):
        return timedelta(seconds=round(TinyTag.get(sound, tags=False).duration or 0))
    return timedelta()


def _keyboard(keys: Sequence[Key]) -> InlineKeyboardMarkup | None:
    """Rows that a phone shows without cutting a label short."""
    rows: list[list[InlineKeyboardButton]] = []
    for key in keys[:100]:
        button = InlineKeyboardButton(key.label, callback_data=key.data)
        if rows and (len(rows[-1]) + 1) * max(10, *(len(b.text) for b in [*rows[-1], button])) <= 36:
            rows[-1].append(button)
        else:
            rows.append([button])
    return InlineKeyboardMarkup(rows) if rows else None
