"""The Slack adapter's entry points. They load without slack-sdk, which is an extra."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.extras import require_extra
from adapters.core.platform import Platform
from adapters.slack.config import SlackConfig
from hub.api import Hub, Workspace
from hub.api.checks import Finding

NAME = "slack"


def service(hub: Hub) -> AbstractAsyncContextManager[None]:
    return serve(hub, NAME, _platform, SlackConfig)


def check(workspace: Workspace) -> AsyncIterator[Finding]:
    return check_login(workspace, NAME, _platform, SlackConfig)


def pair(workspace: Workspace, **flags: Any) -> str:
    require_extra(NAME, "slack_sdk")
    from adapters.slack import pairing

    return pairing.pair(workspace, **flags)


def _platform(config: SlackConfig) -> Platform:
    require_extra(NAME, "slack_sdk")
    from adapters.slack.platform import Slack

    return Slack(config)
