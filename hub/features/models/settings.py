"""The `models` key of the workspace's settings."""

from typing import Any

from pydantic import Field, field_validator

from hub.api import Id, Model, Workspace, load
from hub.api.endpoints import Endpoint

OPENROUTER = "openrouter"


class Provider(Endpoint):
    prefix: str = ""  # what the agent's CLI wants before this provider's ids, such as "openrouter/"


class Models(Model):
    providers: dict[Id, Provider] = {}
    report_changes: bool = False

    @field_validator("providers", mode="before")
    @classmethod
    def _know_openrouter(cls, providers: Any) -> Any:
        if isinstance(providers, dict) and isinstance(providers.get(OPENROUTER), dict):
            return providers | {OPENROUTER: {"baseUrl": "https://openrouter.ai/api/v1"} | providers[OPENROUTER]}
        return providers


class _InWorkspace(Model):
    models: Models = Field(default_factory=Models)


def model_settings(workspace: Workspace) -> Models:
    return load(_InWorkspace, workspace.settings).models
