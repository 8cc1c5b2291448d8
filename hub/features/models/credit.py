"""The credit left at OpenRouter."""

import asyncio
import time
from collections.abc import Callable

from hub.api import Workspace
from hub.api.endpoints import EndpointError
from hub.features.models.settings import OPENROUTER, Provider, model_settings

_KEPT = 600
_FAILURE_KEPT = 60
_TIMEOUT = 5  # the owner is waiting for the rest of the report


class Credit:
    def __init__(self, workspace: Workspace, clock: Callable[[], float] = time.time) -> None:
        self._workspace = workspace
        self._clock = clock
        self._provider: Provider | None = None
        self._line = ""
        self._until = 0.0
        self._asking = asyncio.Lock()

    async def line(self) -> str:
        """Empty without a key."""
        provider = model_settings(self._workspace).providers.get(OPENROUTER)
        if not provider or not (provider.api_key or provider.api_key_env):
            return ""
        async with self._asking:
            if provider != self._provider or self._clock() >= self._until:
                try:
                    self._line = await _describe(provider)
                    kept = _KEPT
                except EndpointError as error:
                    self._line = f"unknown. {error}"
                    kept = _FAILURE_KEPT
                self._provider = provider
                self._until = self._clock() + kept
            return f"OpenRouter credit: {self._line}"


async def _describe(provider: Provider) -> str:
    key, account = await asyncio.gather(_figures(provider, "/key"), _account(provider))
    parts = []
    if account.keys() >= {"total_credits", "total_usage"}:
        parts.append(f"{_dollars(account['total_credits'] - account['total_usage'])} left in the account")
    if "limit_remaining" in key:
        parts.append(f"{_dollars(key['limit_remaining'])} left of this key's limit")
    if parts:
        return ", ".join(parts) + "."
    if "usage" not in key:
        raise EndpointError("The answer holds no figures.")
    return f"{_dollars(key['usage'])} used by this key, which has no limit and may not read the account's balance."


async def _account(provider: Provider) -> dict[str, float]:
    try:
        return await _figures(provider, "/credits")
    except EndpointError as error:
        if error.answered in (401, 403):  # it takes a management key
            return {}
        raise


async def _figures(provider: Provider, path: str) -> dict[str, float]:
    data = (await provider.request("GET", path, timeout=_TIMEOUT)).get("data")
    return {name: n for name, n in data.items() if isinstance(n, int | float)} if isinstance(data, dict) else {}


def _dollars(amount: float) -> str:
    return f"{'-' if amount < 0 else ''}${abs(amount):,.2f}"
