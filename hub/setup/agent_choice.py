"""The part of set-up that picks the default agent: its CLI, its folder and its sandbox."""

import asyncio
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hub.control.terminal import invocation, say
from hub.drivers.contract import Traits
from hub.drivers.registry import driver_named
from hub.runtime.errors import ClawError
from hub.setup.agent_checks import cli_presets
from hub.setup.probes import sandbox_trouble
from hub.setup.questions import Questions
from hub.workspace.agent_edits import add_agent, delete_agent, update_agent
from hub.workspace.agents import ECHO, resolve, stored
from hub.workspace.files import Json
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.settings import AgentSettings, chat_settings, settings

NO_CLI = "echo"
_USUAL_FOLDER = "work"
_ASKED = ("directory", "sandbox", "approvals")
_FLAGS = ("agent", "directory", "sandbox", "unconfined")


@dataclass(frozen=True)
class Cli:
    template: str
    preset: AgentSettings
    traits: Traits

    @property
    def program(self) -> str:
        return self.traits.program or self.template

    def made(self, own: Json) -> bool:
        """Whether an agent is this template and set-up's answers, and nothing more."""
        return _unasked(own) == _unasked(self.preset.to_json())


def _unasked(agent: Json) -> Json:
    return {key: value for key, value in agent.items() if key not in _ASKED and value != {}}


@dataclass(frozen=True)
class Choice:
    cli: Cli | None  # None for the echo agent
    answers: Json

    def save(self, workspace: Workspace) -> None:
        if (own := stored(workspace, DEFAULT)) is not None:
            if self.cli and self.cli.made(own):  # the same CLI keeps its sessions
                return update_agent(workspace, DEFAULT, {"approvals": None} | self.answers)
            delete_agent(workspace, DEFAULT)
        if self.cli:
            add_agent(workspace, DEFAULT, self.answers, self.cli.template)
        return None


def _known() -> dict[str, Cli]:
    """Those that stay warm first."""
    clis = [Cli(name, preset, driver_named(preset.driver).traits(preset)) for name, preset in cli_presets().items()]
    return {cli.template: cli for cli in sorted(clis, key=lambda cli: (not cli.traits.warm, cli.template))}


def choose(workspace: Workspace, ask: Questions) -> Choice | None:
    """None if the owner has an agent of their own making, which set-up never replaces."""
    known, own = _known(), stored(workspace, DEFAULT)
    current = next((name for name, cli in known.items() if own and cli.made(own)), None)
    if (own is not None and not current) or _is_custom(workspace):
        if given := [f"--{flag}" for flag in _FLAGS if getattr(ask.flags, flag) is not None]:
            raise ClawError(f"This workspace has its own agent. Drop {given[0]}, and see `clawmini agents --help`.")
        say("This workspace has its own agent, which stays as it is.")
        return None
    if not (cli := _pick(workspace, ask, known, current)):
        return Choice(None, {})
    folder = resolve(workspace, DEFAULT).directory if current else workspace.root / _USUAL_FOLDER
    directory = ask.text("directory", "Which folder should it work in?", str(folder), partial(_folder, workspace))
    return Choice(cli, {"directory": directory} | _confinement(ask, cli, own or {}))


def _is_custom(workspace: Workspace) -> bool:
    shared = settings(workspace)
    plain = shared.default_agent.driver == "shell" and shared.default_agent.commands.new in (None, ECHO)
    return not plain or chat_settings(workspace, shared.chats.default_id).default_agent != DEFAULT


def _pick(workspace: Workspace, ask: Questions, known: dict[str, Cli], current: str | None) -> Cli | None:
    def check(name: str) -> Cli | None:
        if name == NO_CLI:
            return None
        if not (cli := known.get(name)):
            raise ClawError(f'There is no agent CLI "{name}". Choose from: {", ".join([*known, NO_CLI])}.')
        if name not in found:
            raise ClawError(f"`{cli.program}` is not on PATH. Install it: {cli.traits.install or 'see its docs'}")
        return cli

    found = [name for name, cli in known.items() if shutil.which(cli.program)]
    if not found and not ask.flags.agent:
        ways = [f"  {name}: {cli.traits.install}" for name, cli in known.items() if cli.traits.install]
        say("\n".join(("No agent CLI is on PATH. Install one, and log in to it:", *ways)))
        say(f"Then run `{invocation(workspace)} setup`. Until then, the echo agent repeats what you send.")
    offered = [*found, NO_CLI]
    return ask.text("agent", "Which agent should answer?", current or offered[0], check, offered)


def _folder(workspace: Workspace, written: str) -> str:
    try:
        folder = Path(written.strip("'\"")).expanduser().resolve()  # a terminal quotes what is dragged into it
    except RuntimeError:
        raise ClawError(f"{written} is not a folder's path.") from None
    if folder.is_relative_to(workspace.home):
        raise ClawError(f"{workspace.home} holds the bot's token, so no agent works in it. Choose another folder.")
    if not (existing := next(path for path in (folder, *folder.parents) if path.exists())).is_dir():
        raise ClawError(f"{existing} is a file. Choose a folder.")
    if existing != folder != workspace.root / _USUAL_FOLDER:  # it may be a slip of the hand
        say(f"{folder} does not exist yet, and will be created.")
    if workspace.home.is_relative_to(folder):
        say(f"That folder contains {workspace.home}, with the bot's token. Only the sandbox hides it for certain.")
    return str(folder.relative_to(workspace.root) if folder.is_relative_to(workspace.root) else folder)


def _confinement(ask: Questions, cli: Cli, own: Json) -> Json:
    trouble = None if ask.flags.sandbox is False else asyncio.run(sandbox_trouble())
    if trouble and (ask.flags.sandbox or (own.get("sandbox") and ask.flags.yes)):
        raise ClawError(f"{trouble} To do without it, give --no-sandbox.")
    if trouble:
        say(f"The agent will run without the sandbox. {trouble}")
    elif ask.confirm("sandbox", "Let it write only in that folder, with the sandbox?", own.get("sandbox", True)):
        return {"sandbox": True}
    if not cli.preset.sandbox:  # a template asks for it if its CLI can't ask for approval
        return {"sandbox": False}
    question = f"{cli.template} runs commands and edits files without asking. Let it do so anywhere, as you?"
    if not ask.confirm("unconfined", question, own.get("approvals") == "never"):
        raise ClawError(f"{cli.template} never asks before it acts, so it needs the sandbox, or --unconfined.")
    return {"sandbox": False, "approvals": "never"}
