"""The values and wordings that the warm CLIs' drivers share, between a CLI's terms and the contract's."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from hub.drivers.contract import Checklist, CliCommand, Failure, Next, Question, Setup, Step
from hub.workspace.files import Json
from hub.workspace.settings import AgentSettings

TITLE_LIMIT = 200
COMPACT = CliCommand("compact", "Summarise the conversation, to free its context")
COMPACTED = "The conversation was summarised, to free its context."
_STEP_STATES: dict[str, Literal["doing", "done"]] = {"in_progress": "doing", "inProgress": "doing", "completed": "done"}


class Refused(Exception):
    """The CLI won't start this conversation or this turn."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def defuse(text: str) -> str:
    """Escapes what a CLI would take for a `/command`, a `!command` or an `@file`. A model reads it as before."""
    return re.sub(r"\A(\s*)(?=[/!])|(?<![A-Za-z0-9\\])(?=@\S)", r"\1\\", text)


def title(tool: str, detail: str, folder: str) -> str:
    """One short line about a tool call, with paths given from the agent's folder."""
    detail = re.sub(rf"(?<![\w/.~-]){re.escape(folder)}/(?=[\w.])", "", detail[: len(folder) + 4 * TITLE_LIMIT])
    line = " ".join(f"{tool}: {detail}".split()) if detail else tool
    return line if len(line) <= TITLE_LIMIT else line[: TITLE_LIMIT - 1] + "…"


def variable(settings: AgentSettings, name: str, default: str) -> str:
    """Its value as the CLI will see it."""
    return settings.env.get(name, os.environ.get(name)) or default


def cost_of_turn(totals: dict[str, float], total: float) -> float:
    """A session's running cost goes on across resumes, but starts again if the CLI was killed before it saved it."""
    before = totals.get("cost", 0.0)
    totals["cost"] = total
    return total - before if total >= before else total


def system_prompt(setup: Setup, *notes: str) -> str:
    return "\n\n".join(filter(None, (setup.instructions, *notes, setup.agent.settings.prompt)))


def out_of_turns(setup: Setup) -> Failure:
    limit = setup.agent.settings.max_turns
    return Failure(Next.GIVE_UP, f'The agent was stopped at its limit of {limit} steps ("maxTurns"). It can go on.')


def unknown_effort(setup: Setup, offered: Iterable[str]) -> Refused:
    choices = ", ".join(offered) or "no choice of effort"
    reason = f'`{setup.traits.program}` has no effort "{setup.agent.settings.effort}" for this model.'
    return Refused(Failure(Next.GIVE_UP, f"{reason} It offers {choices}."))


def refusal(reason: str) -> str:
    """What the model is told when the owner says no."""
    return "The user did not allow this." + (f" They said: {reason}" if reason else "")


def instant(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def checklist(items: Iterable[Json], text_key: str = "content") -> Checklist:
    kept = [item for item in items if item.get("status") != "cancelled"]
    return Checklist(
        tuple(Step(str(item[text_key]), _STEP_STATES.get(item.get("status", ""), "todo")) for item in kept)
    )


def text_of(content: str | list[Json] | None) -> str:
    """The text in a message or a tool's result, which may be a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n\n".join(block["text"] for block in content or () if block.get("type") == "text")


def marked(sign: str, text: str) -> str:
    """Text as a diff shows it."""
    return "\n".join(sign + line for line in text.removesuffix("\n").split("\n"))


def question(asked: Json) -> Question:
    """Claude Code and Codex give a question the same shape. A button has no room for an option's description."""
    options = asked.get("options") or []
    notes = [f"- {option['label']}: {option['description']}" for option in options if option.get("description")]
    labels = tuple(option["label"] for option in options)
    return Question("\n".join([asked["question"], *notes]), labels, bool(asked.get("multiSelect")))
