"""The `voice` key of the workspace's settings, and `tts` in a chat's."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hub.api import Model, Workspace, load
from hub.api.endpoints import Endpoint

Mode = Literal["off", "inbound", "tagged", "always"]


class Engine(Model):
    timeout_ms: float = Field(600_000, gt=0)  # the first use may have to download a model

    @model_validator(mode="wrap")
    @classmethod
    def _name_alone(cls, data: Any, validate: Any) -> Any:
        return validate({"engine": data} if isinstance(data, str) else data)


class Transcription(Engine, Endpoint):
    engine: Literal["whisper", "openai"]
    base_url: str = "https://api.openai.com/v1"
    model: str | None = None
    language: str | None = None


class Speech(Engine):
    engine: Literal["piper", "edge", "command"]
    voice: str | None = None
    command: str = ""
    max_chars: int = Field(4000, ge=1, le=50_000)

    @model_validator(mode="after")
    def _has_command(self) -> Self:
        if self.engine == "command" and not self.command:
            raise ValueError('the engine "command" needs a "command"')
        return self


class Voice(Model):
    transcription: Transcription | None = None
    speech: Speech | None = None


class _InWorkspace(Model):
    voice: Voice = Field(default_factory=Voice)


class _InChat(Model):
    tts: Mode = "off"


def voice_settings(workspace: Workspace) -> Voice:
    return load(_InWorkspace, workspace.settings).voice


def tts_mode(workspace: Workspace, chat_id: str) -> Mode:
    return load(_InChat, workspace.chat_settings(chat_id)).tts
