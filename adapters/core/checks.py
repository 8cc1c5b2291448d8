"""What `clawmini doctor` asks of an adapter."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from adapters.core.config import AdapterConfig, config_path, load_config
from adapters.core.errors import PlatformError
from adapters.core.platform import Platform
from adapters.core.state import Store
from hub.api import Workspace
from hub.api.checks import Finding


async def check_login(
    workspace: Workspace, name: str, platform: Callable[[Any], Platform], settings: type[AdapterConfig] = AdapterConfig
) -> AsyncIterator[Finding]:
    """Read the adapter's files and log in. It receives nothing, so it is safe beside a running hub."""
    path = config_path(workspace, name)
    config = load_config(workspace, name, settings) if path.exists() else None
    if config is None:
        return
    Store(path.with_name("state.json"))  # raises if the file is broken
    try:
        async with platform(config).connect() as bot_id:
            finding = Finding(name, f"The token works. It is the bot {bot_id}'s.")
    except PlatformError as error:
        finding = Finding(name, str(error), fault=True)
    yield finding
