"""`setup`: a few questions, then a workspace with an agent that has answered and a bot that has written."""

import contextlib
import functools
import secrets
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from importlib.metadata import entry_points
from zoneinfo import available_timezones

from hub.control import client
from hub.control.terminal import Terminal, invocation, say
from hub.runtime.errors import ClawError
from hub.setup import agent_choice, project_roots
from hub.setup.flags import NONE, add_flags
from hub.setup.questions import Questions
from hub.workspace import creation, dates
from hub.workspace.files import patch_json, read_json
from hub.workspace.paths import Workspace
from hub.workspace.settings import chat_settings, settings

_TEST_MESSAGE = "This is a test of the connection. Say hello in one line, and use no tools."
_CONNECT_SECONDS = 30


def offer(workspace: Workspace) -> bool:
    """For `serve` on a terminal where there is no workspace. Whether one was made."""
    parser = ArgumentParser()
    add_flags(parser)
    ask = Questions(parser.parse_args([], Namespace(setup=None)))
    if not ask.confirm("setup", f"There is no workspace at {workspace.root}. Set one up now?", True):
        return False
    _guide(workspace, ask)
    return True


def run(workspace: Workspace, flags: Namespace) -> int:
    if flags.bot in (None, NONE) and (flags.token or flags.owner):
        raise ClawError("Say with --bot which chat app that is for.")
    say(f"Setting up {workspace.root}.")
    worked = _guide(workspace, Questions(flags))
    clawmini = invocation(workspace)
    say("\nThe hub is running in the background.")
    say(f"  Talk in this terminal:  {clawmini} chat\n  Start it at login:      {clawmini} service install")
    say(f"  Check everything:       {clawmini} doctor")
    return int(not worked)


def _guide(workspace: Workspace, ask: Questions) -> bool:
    """Nothing is written until the questions are answered."""
    choice = agent_choice.choose(workspace, ask)
    roots = project_roots.choose(workspace, ask)
    zone = ask.text("timezone", "Which time zone are you in?", dates.zone(workspace).key, _zone)
    paired = any(workspace.adapters.glob("*/config.json"))
    usual = NONE if paired or ask.flags.yes else next(iter(ask.flags.bots), NONE)
    question = "Which chat app should it connect to? You can add one later."
    bot = ask.text("bot", question, usual, str, [*ask.flags.bots, NONE])
    question = "Should it understand voice notes? That installs a transcriber, which runs on this machine."
    has_voice = "voice" in read_json(workspace.settings)
    is_asked = bot != NONE and not has_voice and sys.stdin.isatty()  # a script need not answer this one
    wants_voice = ask.confirm("voice", question, False) if is_asked else ask.flags.voice

    if not workspace.settings.exists():
        creation.init(workspace)
    patch_json(workspace.settings, {"timezone": zone})
    if roots is not None:
        patch_json(workspace.settings, {"projectRoots": roots})
    if choice:
        choice.save(workspace)
    if wants_voice:
        _turn_voice_on(workspace)
    chat_id = None if bot == NONE else _pair(workspace, bot, ask.flags)
    answered = _test_turn(workspace, chat_id or settings(workspace).chats.default_id)
    connected = bot == NONE or (chat_id is not None and _connects(workspace, bot))
    return answered and connected


@functools.cache
def _zones() -> dict[str, str]:
    """By their names in lower case, and by a city alone where only one zone has it."""
    names = available_timezones()
    cities = {name: name.rpartition("/")[2].lower() for name in names}
    counts = Counter(cities.values())
    short = {city: name for name, city in cities.items() if counts[city] == 1}
    return short | {name.lower(): name for name in names}


def _zone(written: str) -> str:
    # `Etc/GMT+2` is two hours west, the opposite of what someone who types GMT+2 means.
    zone = _zones().get(written.lower().replace(" ", "_"))
    if not zone or (zone.startswith("Etc/GMT") and "/" not in written):
        raise ClawError(f'"{written}" is not a time zone. Use a name such as Europe/Berlin.')
    return zone


def _turn_voice_on(workspace: Workspace) -> None:
    parser = ArgumentParser()
    entry_points(group="clawmini.commands")["voice"].load()(parser)
    args = parser.parse_args([], Namespace(workspace=str(workspace.root)))
    try:
        args.run(args)
    except ClawError as error:
        say(f"{error}\nVoice notes are off. Try again with `{invocation(workspace)} voice`.")


def _pair(workspace: Workspace, bot: str, flags: Namespace) -> str | None:
    pair = entry_points(group="clawmini.pairing")[bot].load()
    token = sys.stdin.readline() if flags.token == "-" else flags.token
    try:
        return str(pair(workspace, token=token, yes=flags.yes, owner=flags.owner))
    except ClawError as error:
        say(f"{error}\nThe bot is not connected. Try again with `{invocation(workspace)} pair {bot}`.")
        return None


def _test_turn(workspace: Workspace, like: str) -> bool:
    """In a chat of its own, so that the owner's conversation starts clean."""
    say("Sending the agent a test message…")
    chat_id = f"setup-{secrets.token_hex(4)}"
    agent_id = chat_settings(workspace, like).default_agent
    client.call(workspace, "reload")
    try:
        result = Terminal(workspace, chat_id).send(_TEST_MESSAGE, agent=agent_id)
    finally:
        with contextlib.suppress(ClawError):
            client.call(workspace, "chats.delete", {"chat": chat_id})
    answered = result.outcome == "answered"
    say(f"{'It answered' if answered else 'The test failed'}: {result.text}")
    return answered


def _connects(workspace: Workspace, bot: str) -> bool:
    deadline = time.monotonic() + _CONNECT_SECONDS
    while True:
        links = [link for link in client.call(workspace, "status")["connections"] if link["name"] == bot]
        if any(link["lastSuccess"] and not link["problem"] for link in links):
            say(f"The hub is connected to {bot}.")
            return True
        if time.monotonic() > deadline:
            say(" ".join((f"The hub has not connected to {bot}.", *(link["problem"] for link in links))))
            return False
        time.sleep(0.05)
