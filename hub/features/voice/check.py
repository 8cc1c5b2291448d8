"""`doctor`'s check of the voice settings."""

from collections.abc import AsyncIterator

from hub.api.checks import Finding
from hub.features.voice.engines import require_installed
from hub.features.voice.settings import Transcription, voice_settings
from hub.runtime.errors import ClawError
from hub.workspace.paths import Workspace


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
