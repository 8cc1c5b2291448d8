"""The Matrix adapter's entry points."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING

from pydantic import field_validator

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.config import PLACEHOLDER, AdapterConfig, load_config
from adapters.core.extras import require_extra
from hub.api import Hub, Workspace
from hub.api.checks import Finding

if TYPE_CHECKING:
    from adapters.matrix.platform import Matrix

NAME = "matrix"
LIBRARIES = ("vodozemac", "cryptography")
NOT_CROSS_SIGNED = (
    "The bot's device is not cross-signed, so some clients won't share keys with it. "
    "Run `clawmini pair matrix` in a terminal, and log in with the bot's password."
)
CHANGED_IDENTITY = (
    "Your Matrix identity is not the one that the bot was paired with, so it does not trust your new sessions. If you "
    "reset your identity or set up a new one, run `clawmini pair matrix` in a terminal. If you did not, someone else "
    "has your account or your homeserver."
)


class MatrixConfig(AdapterConfig):
    trust_homeserver: bool = False  # hear what is not encrypted: reactions, and rooms without encryption

    @field_validator("authorized_user_id")
    @classmethod
    def _is_user_id(cls, value: str) -> str:
        if value and not value.startswith(PLACEHOLDER) and not is_user_id(value):
            raise ValueError("this must be your whole Matrix id, such as @you:example.org")
        return value


def is_user_id(text: str) -> bool:
    return re.fullmatch(r"@[^\s:]+:\S+", text) is not None


def service(hub: Hub) -> AbstractAsyncContextManager[None]:
    return serve(hub, NAME, partial(platform, hub.workspace), MatrixConfig)


async def check(workspace: Workspace) -> AsyncIterator[Finding]:
    async for finding in check_login(workspace, NAME, partial(platform, workspace), MatrixConfig):
        yield finding
        if not finding.fault and (config := load_config(workspace, NAME, MatrixConfig)):
            matrix = platform(workspace, config)
            async with matrix.connect():
                if not await matrix.device.is_cross_signed():
                    yield Finding(NAME, NOT_CROSS_SIGNED, fault=True)
                await matrix.owner.refresh()
                if matrix.owner.has_changed:
                    yield Finding(NAME, CHANGED_IDENTITY, fault=True)


def platform(workspace: Workspace, config: MatrixConfig) -> "Matrix":
    require_extra(NAME, *LIBRARIES)
    from adapters.matrix.platform import Matrix  # not until there is a token

    return Matrix(config, workspace.adapter(NAME))
