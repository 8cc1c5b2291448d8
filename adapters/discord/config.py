"""The settings in `adapters/discord/config.json`."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import field_validator

from adapters.core.config import AdapterConfig, Trimmed


class DiscordConfig(AdapterConfig):
    gateway_url: Annotated[str, Trimmed] | None = None

    @field_validator("gateway_url")
    @classmethod
    def _a_websocket(cls, address: str) -> str:
        parts = urlsplit(address)
        if address and not (parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0):
            raise ValueError("give a whole address, such as wss://gateway.discord.gg")
        return address

    @field_validator("proxy")
    @classmethod
    def _an_http_proxy(cls, address: str) -> str:
        if address.lower().startswith("socks"):
            raise ValueError("Discord's client library can't use SOCKS; give an HTTP proxy")
        return address
