"""`/sh`: a turn whose agent is one shell command. So it has the chat's limits, can be stopped, and can be undone."""

import hashlib
import re
import uuid
from dataclasses import replace
from pathlib import Path

from hub.api import (
    Button,
    Chat,
    Draft,
    Hub,
    Invalid,
    NotFound,
    Plan,
    Result,
    fenced,
    is_sandboxed,
    paragraphs,
    split_command,
    traits_of,
)
from hub.api.commands import BUILT_IN
from hub.features.changes.showing import attached

OUTSIDE = "sh-outside"  # the command that the button sends
LONGEST_INLINE = 3000  # characters
MOST_OFFERS = 50
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Shell:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._offers: dict[str, tuple[str, Path, str]] = {}  # the chat, the folder and the command of each button

    async def prepare(self, chat: Chat, draft: Draft) -> Draft:
        message = draft.messages[-1]
        typed_name, command = split_command(message.text)
        name = typed_name.removeprefix(BUILT_IN)
        if not message.typed or name not in ("sh", OUTSIDE):
            return draft
        if self._hub.commands.spelled(f"/{typed_name}") != f"/{typed_name}":  # the owner has a command of this name
            return draft
        overrides = dict(draft.overrides)
        if name == OUTSIDE:
            command = self._take_offer(chat, command)
            overrides |= {"sandbox": False, "access": "full"}
        if not command:
            raise Invalid("Give it a command, as in `/sh git status`.")
        return replace(
            draft,
            messages=(*draft.messages[:-1], replace(message, typed=False)),  # so that no router rewrites it
            session_id=f"sh-{hashlib.sha256(chat.id.encode()).hexdigest()[:12]}",
            overrides=overrides,
            command=command,
        )

    def _take_offer(self, chat: Chat, offer_id: str) -> str:
        chat_id, directory, command = self._offers.pop(offer_id, ("", None, ""))
        if (chat_id, directory) != (chat.id, chat.plan().agent.directory):
            raise NotFound("That button is used up, or is for another folder. Send the command again with /sh.")
        return command

    async def finishing(self, chat: Chat, plan: Plan, result: Result) -> Result:
        command = plan.command
        if not command or not result.command:
            return result
        output = _COLOURS.sub("", result.text).strip("\n")
        files = result.files
        if len(output) > LONGEST_INLINE:
            files += (await attached(chat, "output.txt", output.encode()),)
            output = f"…{output[-LONGEST_INLINE:]}"
        shown = fenced(output) if output.strip() else ""
        buttons = result.buttons
        where = ""
        if is_sandboxed(plan.agent, traits_of(plan.agent)):  # a write to its empty home folder succeeds, and is lost
            buttons += (self._offer(chat, plan, command),)
            where = " in the sandbox"
        result = replace(result, command=command, files=files, buttons=buttons)
        if result.outcome == "answered":
            return replace(result, text=shown or f"Done{where}, with no output.")
        reason = f"Exit code {result.exit_code}." if result.exit_code else result.error
        return replace(result, text="", error=paragraphs(shown, reason))

    def _offer(self, chat: Chat, plan: Plan, command: str) -> Button:
        offer_id = uuid.uuid4().hex[:12]
        self._offers[offer_id] = (chat.id, plan.agent.directory, command)
        if len(self._offers) > MOST_OFFERS:
            del self._offers[next(iter(self._offers))]
        return Button("Run outside the sandbox", f"/{OUTSIDE} {offer_id}")
