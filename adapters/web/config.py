"""The `web` key of the workspace's settings."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from hub.api import Json, Model, Workspace, load


class Config(Model):
    host: str = Field("127.0.0.1", min_length=1)  # an empty one would mean every interface
    port: int = Field(8080, ge=0, le=65535)  # 0: any free one
    allowed_hosts: list[str] = []

    @field_validator("allowed_hosts")
    @classmethod
    def _name_one_host_each(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            if not host_name(entry) or "*" in entry:
                raise ValueError(f'"{entry}" is not a host name; write it in full, such as claw.example.com')
        return entries


class _Settings(Model):
    web: Config = Field(default_factory=Config)

    @field_validator("web", mode="before")
    @classmethod
    def _switch(cls, value: bool | Json) -> Json:
        return {} if isinstance(value, bool) else value


def configured(workspace: Workspace) -> Config:
    return load(_Settings, workspace.settings).web


def host_name(address: str) -> str:
    """The name in a URL or a Host header, in lower case and without the port; empty if there is none."""
    try:
        return urlsplit(address.strip() if "://" in address else f"//{address.strip()}").hostname or ""
    except ValueError:
        return ""
