"""`doctor`'s check that each provider lists its models."""

from collections.abc import AsyncIterator

from hub.api import Workspace
from hub.api.checks import Finding
from hub.api.endpoints import EndpointError
from hub.features.models.catalogue import fetch
from hub.features.models.settings import model_settings


async def check(workspace: Workspace) -> AsyncIterator[Finding]:
    for name, provider in model_settings(workspace).providers.items():
        try:
            yield Finding(f"models at {name}", f"It lists {len(await fetch(provider)):,}.")
        except EndpointError as error:
            fix = f'Correct "models.providers.{name}" in {workspace.settings}.'
            yield Finding(f"models at {name}", f"{error} {fix}", fault=True)
