"""Finds a driver by the name in an agent's settings."""

import functools
from importlib.metadata import entry_points

from hub.drivers.contract import Driver, Traits
from hub.runtime.errors import NotFound
from hub.workspace.agents import Agent


@functools.cache
def driver_named(name: str) -> Driver:
    known = entry_points(group="clawmini.drivers")
    if name not in known.names:
        raise NotFound(f'There is no driver "{name}". The drivers are: {", ".join(sorted(known.names))}.')
    driver: Driver = known[name].load()
    return driver


def traits_of(agent: Agent) -> Traits:
    return driver_named(agent.settings.driver).traits(agent.settings)


def keeps_conversation(agent: Agent) -> bool:
    """Whether the agent knows its earlier turns, by its CLI's session or because the hub replays them."""
    return traits_of(agent).remembers or agent.settings.replay
