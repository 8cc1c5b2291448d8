"""The Telegram adapter's entry points."""

import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager

from pydantic import field_validator

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.config import PLACEHOLDER, AdapterConfig
from adapters.core.platform import Platform
from hub.api import Hub, Workspace
from hub.api.checks import Finding

NAME = "telegram"


class TelegramConfig(AdapterConfig):
    @field_validator("authorized_user_id")
    @classmethod
    def _is_number(cls, value: str) -> str:
        if value and not value.startswith(PLACEHOLDER) and not (value.isascii() and value.isdigit()):
            raise ValueError("this must be your numeric user id, not a name; `clawmini pair telegram` finds it")
        return value


def service(hub: Hub) -> AbstractAsyncContextManager[None]:
    return serve(hub, NAME, _platform, TelegramConfig)


def check(workspace: Workspace) -> AsyncIterator[Finding]:
    return check_login(workspace, NAME, _platform, TelegramConfig)


def _platform(config: TelegramConfig) -> Platform:
    # httpx imports its own command line, and with it 4 MiB of click, rich and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from adapters.telegram.platform import Telegram  # not until there is a token

    return Telegram(config)
