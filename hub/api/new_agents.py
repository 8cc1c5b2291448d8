"""The sandbox and the mode that a CLI agent gets unless its owner has chosen them."""

from functools import partial

from hub.drivers.contract import Traits
from hub.drivers.registry import driver_named
from hub.runtime.errors import Invalid, NotFound
from hub.sandbox.bubblewrap import sandbox_problem
from hub.workspace.agent_edits import add_agent
from hub.workspace.agents import resolve
from hub.workspace.files import Json
from hub.workspace.paths import Workspace
from hub.workspace.settings import AgentSettings

__all__ = ["auto_mode", "create_agent", "describe_mode", "sandbox_problem"]


def create_agent(
    workspace: Workspace, agent_id: str, given: Json, template: str | None, problem: str | None
) -> list[str]:
    """Returns remarks for the user. `problem` is what `sandbox_problem` said. This waits for the disk."""
    remarks = add_agent(workspace, agent_id, given, template, partial(_unchosen, problem))
    settings = resolve(workspace, agent_id).settings
    return [*remarks, describe_mode(settings, problem)] if settings.runs_a_cli else remarks


def auto_mode(settings: AgentSettings, problem: str | None) -> Json:
    """The changes that let an agent work unasked inside walls. Empty if it can have no walls here."""
    if not settings.runs_a_cli or settings.wrapper:  # the sandbox would have to start inside the wrapper
        return {}
    if not problem:
        return {"sandbox": True, "approvals": "auto"}
    if not settings.sandbox and _traits(settings.model_copy(update={"approvals": "auto"})).own_sandbox:
        return {"approvals": "auto"}
    return {}


def describe_mode(settings: AgentSettings, problem: str | None) -> str:
    if settings.sandbox and problem:
        way_out = '"sandbox": false'
        if _cannot_ask(settings):
            way_out += ' and "approvals": "never"'
        return f"It is set to use the sandbox, so it can't start. {problem} To run it unconfined, set {way_out}."
    if settings.sandbox and settings.approvals == "ask" and not _cannot_ask(settings):
        return "It runs in the sandbox, and asks before each command."
    if settings.sandbox:
        return "It runs in the sandbox, where it works without asking."
    if settings.approvals == "never":
        state = "It runs without the sandbox, and never asks."
    elif settings.approvals == "auto" and _traits(settings).own_sandbox:
        state = "It works without asking inside its CLI's own sandbox, and asks to leave that."
    elif _cannot_ask(settings):
        state = 'Its CLI can\'t ask, so it starts only with "sandbox": true or "approvals": "never".'
    else:
        state = "It runs without the sandbox, and asks before each command."
    return f"{state} {problem or ''}".strip()


def _unchosen(problem: str | None, settings: AgentSettings) -> Json:
    try:
        driver_named(settings.driver)
    except NotFound as error:
        raise Invalid(str(error), {"driver": str(error)}) from None
    chosen = settings.to_json()
    if chosen.get("sandbox") is False and not problem:
        return {}
    return {key: value for key, value in auto_mode(settings, problem).items() if key not in chosen}


def _traits(settings: AgentSettings) -> Traits:
    return driver_named(settings.driver).traits(settings)


def _cannot_ask(settings: AgentSettings) -> bool:
    return settings.cannot_ask or _traits(settings).unasked
