"""`/tts`, and the voice message that follows an answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from hub.api import (
    SPEAK,
    Button,
    Chat,
    ClawError,
    Invocation,
    Notice,
    Plan,
    Provision,
    Reply,
    Settled,
    Workspace,
    chats,
    shown,
)
from hub.features.voice.engines import Engines, install_command, require_installed
from hub.features.voice.settings import Speech, tts_mode, voice_settings

MODES = {
    "off": "no answer is spoken",
    "inbound": "a voice note gets a spoken answer",
    "tagged": "the agent chooses which answers are spoken",
    "always": "every answer is spoken",
}
_INSTRUCTION = (
    f"To have an answer sent as a voice message too, put {SPEAK} in it. It works when the owner has set `/tts tagged`."
)


class Speaking:
    def __init__(self, workspace: Workspace, engines: Engines) -> None:
        self._workspace = workspace
        self._engines = engines
        self._in_order = asyncio.Lock()  # and one model in memory at a time

    async def command(self, call: Invocation) -> Reply | str:
        mode = call.args.lower()
        if not mode:
            current = tts_mode(self._workspace, call.chat.id)
            lines = [f"- `{name}`: {meaning}" for name, meaning in MODES.items()]
            buttons = [Button(f"✓ {name}" if name == current else name, f"/tts {name}") for name in MODES]
            return Reply("\n".join((f"Speech is `{current}` in this chat.", *lines)), buttons)
        mode = "always" if mode == "on" else mode
        if mode not in MODES:
            raise ClawError(f"Use /tts with one of: {', '.join(MODES)}.")
        if mode != "off":
            require_installed(self._speech().engine)
        await asyncio.to_thread(chats.update, self._workspace, call.chat.id, {"tts": mode})
        return f"Speech is now `{mode}` in this chat: {MODES[mode]}."

    def _speech(self) -> Speech:
        if speech := voice_settings(self._workspace).speech:
            return speech
        raise ClawError(
            f"No speech engine is set up. Run `{install_command('piper-tts', 'av')}` and add "
            f'`"voice": {{"speech": "piper"}}` to `{self._workspace.settings}`.'
        )

    @asynccontextmanager
    async def instruct(self, plan: Plan) -> AsyncIterator[Provision]:
        """Whatever the mode is now, since some CLIs keep a session's first instructions for good."""
        try:
            speaks = voice_settings(self._workspace).speech is not None
        except ClawError:  # a slip in these settings stops only speech
            speaks = False
        yield Provision(instructions=_INSTRUCTION if speaks else "")

    async def after_answer(self, chat: Chat, settled: Settled) -> None:
        result = settled.result
        if not settled.plan or result.outcome != "answered" or not result.text.strip():
            return
        notice = Notice(source="voice", message_id=result.message_id, reply_to=result.reply_to)
        try:
            if self._wanted(chat, settled):
                async with self._in_order:
                    if self._wanted(chat, settled):  # `/tts off` also drops what is still in line
                        await self._speak(chat, notice, shown(result) or "")
        except ClawError as error:
            await chat.notify_or_wait(replace(notice, text=f"The answer could not be spoken. {error}"))

    def _wanted(self, chat: Chat, settled: Settled) -> bool:
        mode = tts_mode(self._workspace, chat.id)
        if mode == "inbound":
            return any(file.voice for message in settled.messages for file in message.files)
        is_tagged = any(SPEAK in text for text in (*settled.result.earlier, settled.result.text))
        return mode == "always" or (mode == "tagged" and is_tagged)

    async def _speak(self, chat: Chat, notice: Notice, answer: str) -> None:
        from hub.features.voice.script import speakable

        speech = self._speech()
        text, whole = await asyncio.to_thread(speakable, answer, speech.max_chars)
        if not text:
            return
        path = await chat.new_file("answer.ogg")
        await self._engines.speak(speech, text, path)
        note = "" if whole else "The answer is long, so only its start is spoken."
        file = await chat.attachment(path, "audio/ogg", voice=True)
        await chat.notify_or_wait(replace(notice, text=note, files=(file,)))
