"""The Discord adapter's entry points."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.platform import Platform
from adapters.discord.config import DiscordConfig
from hub.api import Hub, Workspace
from hub.api.checks import Finding

NAME = "discord"


def service(hub: Hub) -> AbstractAsyncContextManager[None]:
    return serve(hub, NAME, _platform, DiscordConfig)


def check(workspace: Workspace) -> AsyncIterator[Finding]:
    return check_login(workspace, NAME, _platform, DiscordConfig)


def _platform(config: DiscordConfig) -> Platform:
    from adapters.discord.platform import Discord  # not until there is a token

    return Discord(config)
