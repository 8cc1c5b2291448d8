"""Runs one command with the owner's rights, once the owner has seen it and agreed."""

import asyncio
import os
from pathlib import Path

from hub.api import (
    ActingTurn,
    Capture,
    Chat,
    Choice,
    Conflict,
    Forbidden,
    Hub,
    Invalid,
    Plan,
    Request,
    RequestKind,
    cancel,
    fenced,
    paragraphs,
    quoted,
    redact,
    shell,
    spelt_out,
)
from hub.api.permissions import Outside, OutsideResult
from hub.features.permissions.turns import acting_turn
from hub.features.permissions.watch import Watch, warning_of

LONGEST_COMMAND = 1500  # characters as shown, so that the request is one message on any platform
OUTPUT_LIMIT = 30_000  # bytes of each stream
_LONGEST_SECRET = 256
# The owner agrees to `git push`, and not to whatever a hook would start from the agent's files.
_GIT_SETTINGS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "safe.bareRepository": "explicit"}

RUN = Choice("Run it", "once", "Allowed.")
DENY = Choice("No", "deny", "Refused.")


class OutsideCommands(Outside):
    def __init__(self, hub: Hub, watch: Watch) -> None:
        self._hub = hub
        self._watch = watch

    async def run(self, plan: Plan, command: str) -> OutsideResult:
        if plan.agent.settings.access != "full":
            raise Forbidden(f"Only an agent with full access can ask for this. Yours is {plan.agent.settings.access}.")
        if "\0" in command:
            raise Invalid("A command can't hold a NUL character.")
        if len(command) > LONGEST_COMMAND or len(spelt_out(command)) > LONGEST_COMMAND:
            raise Invalid(f"Your owner has to read the command, so it may have {LONGEST_COMMAND} characters at most.")
        chat = self._hub.chat(plan.chat_id)
        turn = acting_turn(chat, plan)
        if not turn:
            raise Conflict("You can ask for this only during your turn.")
        directory = plan.agent.directory
        await self._ask(turn, directory, command)
        running = asyncio.create_task(self._execute(directory, command))
        ending = asyncio.create_task(_until_ending(chat, turn))
        try:
            await asyncio.wait([running, ending], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise Conflict("Your turn ended, so the command was stopped.")
            return running.result()
        finally:
            ending.cancel()
            if not running.done():
                await cancel(running)

    async def _ask(self, turn: ActingTurn, directory: Path, command: str) -> None:
        unkept = await self._watch.unkept(directory)
        lines = command.count("\n") + 1
        what = f"these {lines} lines" if lines > 1 else "this"
        text = paragraphs(
            f"asks to run {what} outside the sandbox, with your rights, in {quoted(str(directory), 200)}:\n"
            + fenced(spelt_out(command)),
            "Git hooks are off. Any script or build file that it uses may be the agent's work.",
            warning_of(unkept),
        )
        answer = await turn.ask(Request(RequestKind.APPROVAL, text, (RUN, DENY), "is a no"))
        if not answer:
            raise Forbidden("Your owner did not answer, so it was not run.")
        if RUN not in answer.choices:
            raise Forbidden(paragraphs("Your owner refused, so it was not run.", answer.text))
        if not set(await self._watch.unkept(directory)) <= set(unkept):
            raise Conflict("Settings files changed while your owner was deciding, so it was not run. Ask again.")
        if turn.view.ending:
            raise Conflict("Your turn ended, so it was not run.")

    async def _execute(self, directory: Path, command: str) -> OutsideResult:
        stdout = Capture(limit=OUTPUT_LIMIT)
        stderr = Capture(limit=OUTPUT_LIMIT)
        env = _environment(directory)
        finished = await self._hub.launcher.run(shell(command), directory, env, stdout=stdout, stderr=stderr)
        return OutsideResult(finished.exit_code, _bounded(stdout), _bounded(stderr))


async def _until_ending(chat: Chat, turn: ActingTurn) -> None:
    while not turn.view.ending:
        await chat.changed.wait()


def _environment(directory: Path) -> dict[str, str]:
    """What is laid over the hub's own. A program's bare name never means a file in the agent's folder."""
    folder = os.path.realpath(directory)
    path = [
        entry
        for entry in os.get_exec_path()
        if os.path.isabs(entry) and not Path(os.path.realpath(entry)).is_relative_to(folder)
    ]
    env = {"PATH": os.pathsep.join(path) or os.defpath, "GIT_TERMINAL_PROMPT": "0"}
    owners = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(_GIT_SETTINGS.items(), owners):
        env[f"GIT_CONFIG_KEY_{number}"] = key
        env[f"GIT_CONFIG_VALUE_{number}"] = value
    env["GIT_CONFIG_COUNT"] = str(owners + len(_GIT_SETTINGS))
    return env


def _bounded(output: Capture) -> str:
    """Next to the cut there may be half a secret, which `redact` would not know."""
    if output.size <= OUTPUT_LIMIT:
        return redact(output.text)
    start = redact(output.text)[:-_LONGEST_SECRET]
    end = redact(output.tail)[_LONGEST_SECRET:]
    return f"{start}\n[… cut: it printed {output.size:,} bytes …]\n{end}"
