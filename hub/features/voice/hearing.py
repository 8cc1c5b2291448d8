"""A voice note becomes its message's text before the turn starts."""

import asyncio
import re

from hub.engine.messages import File, Message
from hub.engine.turn import Turn
from hub.features.voice.engines import Engines, install_command
from hub.features.voice.settings import voice_settings
from hub.runtime.errors import ClawError
from hub.workspace.files import read_bytes, write_bytes

SPOKEN = "spoken"  # in `Message.extra`


class Hearing:
    def __init__(self, engines: Engines) -> None:
        self._engines = engines

    async def prepare(self, turn: Turn) -> None:
        for message in turn.messages:
            for note in [file for file in message.files if file.voice]:
                message.extra = message.extra | {SPOKEN: True}
                await self._hear(turn, message, note)

    async def _hear(self, turn: Turn, message: Message, note: File) -> None:
        key = f"{message.id}:{note.path}"  # a turn can be prepared again, after a crash or when a message joins it
        try:
            words = await self._transcript(turn, note)
        except ClawError as error:
            text = f"The voice note was not transcribed, so the agent gets it as a file.\n\n{error}"
            await turn.notify(text, "voice", f"unheard:{key}")
            return
        shown = "🎤 " + re.sub(r"[\\`*_\[\]<~|&]", r"\\\g<0>", " ".join(words.split()))
        await turn.notify(shown, "voice", f"heard:{key}", fields={"messageId": message.id, "transcript": words})
        message.text = "\n\n".join(filter(None, (message.text, words)))
        message.typed = False  # what a model made of a recording is no command
        message.files.remove(note)

    async def _transcript(self, turn: Turn, note: File) -> str:
        audio = turn.chat.folder / note.path
        kept = audio.with_name(".transcript")  # so that the agent gets the very words that were shown
        if earlier := await asyncio.to_thread(read_bytes, kept):
            return earlier.decode()
        workspace = turn.chat.workspace
        if not (settings := voice_settings(workspace).transcription):
            raise ClawError(
                f"To transcribe on this machine, run `{install_command('faster-whisper')}` and add "
                f'`"voice": {{"transcription": "whisper"}}` to `{workspace.settings}`. For a service, use '
                '`{"engine": "openai", "apiKeyEnv": "OPENAI_API_KEY"}` in place of `"whisper"`.'
            )
        if not (words := await self._engines.transcribe(settings, audio)):
            raise ClawError("No words could be made out in it.")
        await turn.chat.supervisor.store(write_bytes, kept, words.encode(errors="replace"))
        return words
