"""The Slack adapter's entry points. They load without slack-sdk, which is an extra."""

import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec
from typing import Any

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.platform import Platform
from adapters.slack.config import SlackConfig
from hub.api import ClawError, Hub, Workspace
from hub.api.checks import Finding

NAME = "slack"


def service(hub: Hub) -> AbstractAsyncContextManager[None]:
    return serve(hub, NAME, _platform, SlackConfig)


def check(workspace: Workspace) -> AsyncIterator[Finding]:
    return check_login(workspace, NAME, _platform, SlackConfig)


def pair(workspace: Workspace, **flags: Any) -> str:
    _require_extra()
    from adapters.slack import pairing

    return pairing.pair(workspace, **flags)


def _platform(config: SlackConfig) -> Platform:
    _require_extra()
    from adapters.slack.platform import Slack

    return Slack(config)


def _require_extra() -> None:
    if not find_spec("slack_sdk"):
        command = shlex.join([sys.executable, "-m", "pip", "install", "slack-sdk"])
        raise ClawError(f"Slack needs clawmini's extra `slack`. To add it, run `{command}`.")
