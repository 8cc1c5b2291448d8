"""The part of set-up that picks the default agent: its CLI, its folder, its sandbox and its fallback."""

import asyncio
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hub.api.new_agents import auto_mode, describe_mode
from hub.control.terminal import invocation, say
from hub.drivers.contract import Traits
from hub.drivers.registry import driver_named
from hub.runtime.errors import ClawError
from hub.setup.agent_checks import cli_presets
from hub.setup.flags import NONE
from hub.setup.logins import GEMINI_KEY
from hub.setup.probes import sandbox_trouble
from hub.setup.questions import Questions
from hub.workspace.agent_edits import add_agent, delete_agent, update_agent
from hub.workspace.agents import ECHO, resolve, stored
from hub.workspace.files import Json, patched
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.schema import parse
from hub.workspace.settings import AgentSettings, chat_settings, settings

NO_CLI = "echo"
_USUAL_FOLDER = "work"
_ASKED = ("directory", "sandbox", "approvals")
_FLAGS = ("agent", "directory", "sandbox", "unconfined", "fallback")


@dataclass(frozen=True)
class Cli:
    template: str
    preset: AgentSettings
    traits: Traits

    @property
    def program(self) -> str:
        return self.traits.program or self.template

    def is_template_of(self, own: Json) -> bool:
        """Whether an agent is this template and set-up's answers, and nothing more."""
        return _without_answers(own) == _without_answers(self.preset.to_json())


def _without_answers(agent: Json) -> Json:
    asked = (*_ASKED, "fallbacks") if _fallback_of(agent) else _ASKED
    return {key: value for key, value in agent.items() if key not in asked and value != {}}


def _fallback_of(agent: Json) -> str | None:
    """The CLI that stands in for it, if that is written as set-up writes it."""
    return next((name for name in cli_presets() if agent.get("fallbacks") == [{"agent": name}]), None)


@dataclass(frozen=True)
class Choice:
    cli: Cli | None  # None for the echo agent
    answers: Json
    fallback: Cli | None = None
    fallback_answers: Json | None = None

    def save(self, workspace: Workspace) -> None:
        own = stored(workspace, DEFAULT)
        answers = self.answers | {"fallbacks": [{"agent": self.fallback.template}] if self.fallback else None}
        if own is not None and self.cli and self.cli.is_template_of(own):  # the same CLI keeps its sessions
            update_agent(workspace, DEFAULT, {"approvals": None} | answers)
        else:
            if own is not None:
                delete_agent(workspace, DEFAULT)
            if self.cli:
                add_agent(workspace, DEFAULT, answers, self.cli.template)
        if self.fallback and stored(workspace, self.fallback.template) is None:
            add_agent(workspace, self.fallback.template, self.fallback_answers or {}, self.fallback.template)


def _known() -> dict[str, Cli]:
    """Those that stay warm first."""
    clis = [Cli(name, preset, driver_named(preset.driver).traits(preset)) for name, preset in cli_presets().items()]
    return {cli.template: cli for cli in sorted(clis, key=lambda cli: (not cli.traits.warm, cli.template))}


def choose(workspace: Workspace, ask: Questions) -> Choice | None:
    """None if the owner has an agent of their own making, which set-up never replaces."""
    known = _known()
    own = stored(workspace, DEFAULT)
    current = next((name for name, cli in known.items() if own and cli.is_template_of(own)), None)
    if (own is not None and not current) or _is_custom(workspace):
        given = [f"--{flag}" for flag in _FLAGS if getattr(ask.flags, flag) is not None]
        if given:
            raise ClawError(f"This workspace has its own agent. Drop {given[0]}, and see `clawmini agents --help`.")
        say("This workspace has its own agent, which stays as it is.")
        return None
    cli = _pick(workspace, ask, known, current)
    if not cli:
        return Choice(None, {})
    folder = resolve(workspace, DEFAULT).directory if current else workspace.root / _USUAL_FOLDER
    directory = ask.text("directory", "Which folder should it work in?", str(folder), partial(_folder, workspace))
    problem = asyncio.run(sandbox_trouble())
    walls = _confinement(ask, cli, own or {}, problem)
    answers = {"directory": directory} | _with_mode(cli, walls, problem)
    if own and cli.is_template_of(own) and not cli.preset.sandbox:  # an agent that exists keeps its mode
        answers["approvals"] = own.get("approvals")
    say(describe_mode(parse(AgentSettings, patched(cli.preset.to_json(), answers)), problem))
    fallback = _pick_fallback(workspace, ask, cli, walls["sandbox"], own)
    if "gemini" in (cli.template, fallback and fallback.template):
        say(GEMINI_KEY)
    if not fallback:
        return Choice(cli, answers)
    fallback_answers = {"directory": directory} | _with_mode(fallback, {"sandbox": walls["sandbox"]}, problem)
    return Choice(cli, answers, fallback, fallback_answers)


def _with_mode(cli: Cli, walls: Json, problem: str | None) -> Json:
    """`auto` comes with the sandbox or, where that can't run, with the CLI's own."""
    declined = not walls["sandbox"] and not problem
    return walls if declined else auto_mode(cli.preset, problem) | walls


def _pick_fallback(workspace: Workspace, ask: Questions, first: Cli, sandboxed: bool, own: Json | None) -> Cli | None:
    def fits(cli: Cli) -> bool:
        can_start = bool(shutil.which(cli.program)) and (sandboxed or not cli.preset.sandbox)
        return cli.traits.warm and can_start and _can_have_its_name(workspace, cli)

    current = _fallback_of(own or {})
    usable = {name: cli for name, cli in _known().items() if name != first.template and (name == current or fits(cli))}
    offered = [*usable, NONE]

    def check(name: str) -> Cli | None:
        if name not in offered:
            raise ClawError(f'"{name}" can\'t be the fallback here. Choose from: {", ".join(offered)}.')
        return usable.get(name)

    if not usable and ask.flags.fallback is None:
        return None
    usual = current if current in usable else NONE
    if own is None and not ask.flags.yes:  # unasked, no conversation goes to a second company
        usual = offered[0]
    question = f"Which CLI should carry on when {first.template} runs out of quota or fails?"
    return ask.text("fallback", question, usual, check, offered)


def _can_have_its_name(workspace: Workspace, cli: Cli) -> bool:
    """A fallback is an agent named after its CLI. One of that name that runs something else is the owner's."""
    try:
        existing = stored(workspace, cli.template)
    except ClawError:
        return False
    return existing is None or existing.get("driver") == cli.preset.driver


def _is_custom(workspace: Workspace) -> bool:
    shared = settings(workspace)
    plain = shared.default_agent.driver == "shell" and shared.default_agent.commands.new in (None, ECHO)
    return not plain or chat_settings(workspace, shared.chats.default_id).default_agent != DEFAULT


def _pick(workspace: Workspace, ask: Questions, known: dict[str, Cli], current: str | None) -> Cli | None:
    def check(name: str) -> Cli | None:
        if name == NO_CLI:
            return None
        cli = known.get(name)
        if not cli:
            raise ClawError(f'There is no agent CLI "{name}". Choose from: {", ".join([*known, NO_CLI])}.')
        if name not in found:
            raise ClawError(f"`{cli.program}` is not on PATH. Install it: {cli.traits.install or 'see its docs'}")
        return cli

    found = [name for name, cli in known.items() if shutil.which(cli.program)]
    if not found and not ask.flags.agent:
        ways = [f"  {name}: {cli.traits.install}" for name, cli in known.items() if cli.traits.install]
        say("\n".join(("No agent CLI is on PATH. Install one, and log in to it (Gemini CLI takes an API key):", *ways)))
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
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise ClawError(f"{existing} is a file. Choose a folder.")
    if folder not in (existing, workspace.root / _USUAL_FOLDER):  # it may be mistyped
        say(f"{folder} does not exist yet, and will be created.")
    if workspace.home.is_relative_to(folder):
        say(f"That folder contains {workspace.home}, with the bot's token. Only the sandbox hides it for certain.")
    return str(folder.relative_to(workspace.root) if folder.is_relative_to(workspace.root) else folder)


def _confinement(ask: Questions, cli: Cli, own: Json, problem: str | None) -> Json:
    wanted = ask.flags.sandbox or (ask.flags.sandbox is None and own.get("sandbox") and ask.flags.yes)
    if problem and wanted:
        raise ClawError(f"{problem} To do without it, give --no-sandbox.")
    question = "Keep it to that folder with the sandbox, so that it need not ask?"
    if not problem and ask.confirm("sandbox", question, own.get("sandbox", True)):
        return {"sandbox": True}
    if not cli.preset.sandbox:  # a template asks for it if its CLI can't ask for approval
        return {"sandbox": False}
    question = f"{cli.template} runs commands and edits files without asking. Let it do so anywhere, as you?"
    if not ask.confirm("unconfined", question, own.get("approvals") == "never"):
        refusal = f"{cli.template} never asks before it acts, so it needs the sandbox, or --unconfined."
        raise ClawError(f"{refusal} {problem}" if problem else refusal)
    return {"sandbox": False, "approvals": "never"}
