"""Decides whether an agent's limits can be enforced, and puts its command inside them."""

import shlex
from collections.abc import Sequence

from hub.drivers.contract import Setup, Traits
from hub.errors import ClawError
from hub.workspace.agents import Agent


def require_enforceable(agent: Agent, traits: Traits) -> None:
    if agent.settings.sandbox or agent.settings.access not in traits.enforces:
        raise ClawError(f'The limits of agent "{agent.id}" cannot be enforced, so it was not started.')


def confine(setup: Setup, argv: Sequence[str]) -> list[str]:
    wrapper = setup.agent.settings.wrapper
    return [*(shlex.split(wrapper) if isinstance(wrapper, str) else wrapper), *argv]
