"""Fetches attachments. A message is stored first, with what to fetch, so a crash only restarts the download."""

import asyncio
import itertools
from dataclasses import replace
from pathlib import Path

from adapters.core.errors import PlatformError, Refused, TryAgain
from adapters.core.link import Link
from adapters.core.messages import Received
from adapters.core.pieces import megabytes
from adapters.core.retry import Retry, is_passing
from hub.api import Chat, ClawError, Draft, File, Health, Message, Notice, cancel, storing, sync

TRIES = 8  # while all else works; about half a minute, for which the chat waits
AT_ONCE = 3


class Downloads:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._field = f"{link.name}Files"
        self._running: dict[Path, asyncio.Task[str]] = {}
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def attached(self, chat: Chat, message: Message, received: Received) -> Message:
        """The message with a place for each attachment, and with what to fetch into it."""
        files = []
        refs = {}
        for each in (*received.quoted_attachments, *received.attachments):
            place = await chat.new_file(each.name)
            files.append(File(str(place.relative_to(chat.folder)), place.name, each.mime, each.size, each.voice))
            refs[files[-1].path] = each.ref
        if not files:
            return message
        quoted = [file.path for file in files[: len(received.quoted_attachments)]]
        return replace(message, files=tuple(files), extra=message.extra | {self._field: refs, "quotedFiles": quoted})

    def begin(self, chat: Chat, message: Message) -> dict[File, asyncio.Task[str]]:
        """The downloads of the files that are not there yet. Each gives the reason why it failed, if it did."""
        refs = message.extra.get(self._field, {})
        tasks = {}
        for file in message.files:
            target = chat.folder / file.path
            if file.path in refs and not target.exists():
                if target not in self._running:
                    self._running[target] = self._link.hub.supervisor.spawn(self._fetch(refs[file.path], file, target))
                tasks[file] = self._running[target]
        return tasks

    async def prepare(self, chat: Chat, draft: Draft) -> Draft:
        """Wait for a turn's files. One that can't be had is reported, and the turn goes on with the rest."""
        downloads = [(message, self.begin(chat, message)) for message in draft.messages]
        messages = tuple([await self._once_fetched(chat, draft, message, tasks) for message, tasks in downloads])
        if messages == draft.messages:
            return draft
        return replace(draft, messages=messages, skipped=not any(each.text or each.files for each in messages))

    async def _once_fetched(
        self, chat: Chat, draft: Draft, message: Message, tasks: dict[File, asyncio.Task[str]]
    ) -> Message:
        for file, task in tasks.items():
            await asyncio.wait([task])  # a turn that is started again finds it still running
            if task.cancelled():
                raise ClawError(f"The bot was restarted while it fetched `{file.name}`.")
            if reason := task.result():
                text = message.text and f"{message.text}\n\n[The attached {file.name} did not arrive.]"
                message = replace(message, text=text, files=tuple(each for each in message.files if each != file))
                notice = Notice(f"`{file.name}` could not be fetched: {reason}.", key=f"unfetched:{file.path}")
                await chat.notify_or_wait(draft.about(notice))
        return message

    async def close(self) -> None:
        await cancel(*self._running.values())

    async def _fetch(self, ref: str, file: File, target: Path) -> str:
        connection = self._link.connection
        failures = itertools.count(1)
        partial = target.parent.with_suffix(".part")

        async def attempt() -> None:
            platform = await connection.platform()
            if not target.parent.is_dir():
                raise Refused("its folder was deleted")
            limit = platform.limits.download_bytes
            if file.size > limit:
                raise Refused(f"it is larger than the {megabytes(limit)} that a bot may download")
            async with self._slots:
                with storing(target):
                    await platform.download(ref, partial)
                    await asyncio.to_thread(_put_in_place, partial, target)

        def worth_another_try(error: BaseException) -> bool:
            if isinstance(error, TryAgain) and connection.working:
                return next(failures) < TRIES
            return is_passing(error)

        try:
            await Retry(Health(f"{self._link.name} download"))(attempt, worth_another_try)
        except PlatformError as error:
            return str(error).rstrip(".") or "it was refused"
        finally:
            del self._running[target]
            partial.unlink(missing_ok=True)
        return ""


def _put_in_place(partial: Path, target: Path) -> None:
    """A file under its real name is whole, also after a power cut."""
    sync(partial)
    partial.replace(target)
    sync(target.parent)
