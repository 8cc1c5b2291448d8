"""`doctor`'s check of the voice settings."""

from collections.abc import AsyncIterator

from hub.api import ClawError, Workspace
from hub.api.checks import Finding
from hub.features.voice.engines import require_installed
from hub.features.voice.settings import Transcription, voice_settings


async def check(workspace: Workspace) -> AsyncIterator[Finding]:
    voice = voice_settings(workspace)
    for subject, settings in (("transcription", voice.transcription), ("speech", voice.speech)):
        if settings:
            try:
                require_installed(settings.engine)
                if isinstance(settings, Transcription) and settings.engine == "openai":
                    settings.key()
                yield Finding(subject, f"It is set to use {settings.engine}.")
            except ClawError as error:
                yield Finding(subject, str(error), fault=True)
