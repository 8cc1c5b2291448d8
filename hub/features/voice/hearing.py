"""A voice note becomes its message's text before the turn starts."""

import asyncio
import re
import shlex
from dataclasses import replace

from hub.api import (
    Chat,
    ClawError,
    Draft,
    File,
    Message,
    Notice,
    Supervisor,
    paragraphs,
    read_bytes,
    write_bytes,
)
from hub.features.voice.engines import Engines
from hub.features.voice.settings import voice_settings


class Hearing:
    def __init__(self, engines: Engines, supervisor: Supervisor) -> None:
        self._engines = engines
        self._supervisor = supervisor

    async def prepare(self, chat: Chat, draft: Draft) -> Draft:
        messages = []
        for message in draft.messages:
            heard = message
            for note in message.files:
                if note.voice:
                    heard = await self._hear(chat, draft, heard, note)
            messages.append(heard)
        return replace(draft, messages=tuple(messages))

    async def _hear(self, chat: Chat, draft: Draft, message: Message, note: File) -> Message:
        key = f"{message.id}:{note.path}"  # a turn can be prepared again, after a crash or when a message joins it
        try:
            words = await self._transcript(chat, note)
        except ClawError as error:
            text = f"The voice note was not transcribed, so the agent gets it as a file.\n\n{error}"
            await chat.notify_or_wait(draft.about(Notice(text, source="voice", key=f"unheard:{key}")))
            return message
        others = tuple(file for file in message.files if file != note)
        if note.path in message.extra.get("quotedFiles", ()):  # it was replied to, and may be anyone's
            return replace(message, quoted=paragraphs(message.quoted, words), files=others)
        text = "🎤 " + re.sub(r"[\\`*_\[\]<~|&]", r"\\\g<0>", " ".join(words.split()))
        notice = Notice(text, source="voice", key=f"heard:{key}", message_id=message.id, transcript=words)
        await chat.notify_or_wait(draft.about(notice))
        return replace(
            message,
            text=paragraphs(message.text, words),
            typed=False,  # what a model made of a recording is no command
            files=others,
        )

    async def _transcript(self, chat: Chat, note: File) -> str:
        audio = chat.folder / note.path
        kept = audio.with_name(".transcript")  # so that the agent gets the very words that were shown
        if earlier := await asyncio.to_thread(read_bytes, kept):
            return earlier.decode()
        workspace = chat.workspace
        settings = voice_settings(workspace).transcription
        if not settings:
            turn_on = shlex.join(["clawmini", "--workspace", str(workspace.root), "voice"])
            raise ClawError(f"To turn voice notes on, run `{turn_on}` on the hub's machine.")
        words = await self._engines.transcribe(settings, audio)
        if not words:
            raise ClawError("No words could be made out in it.")
        await self._supervisor.store(write_bytes, kept, words.encode(errors="replace"))
        return words
